"""Synthetic values in the file layouts of well-known publishers and programs."""

import numpy as np

from tests.test_engine.readers.synthetic_files import (
    format_cells,
    get_diagnostic_codes,
    get_numbers,
)


def test_a_european_statistics_download_with_flags_is_parsed(read_content):
    table = read_content(
        "freq,unit,geo\\TIME_PERIOD\t2019 \t2020 \t2021 \n"
        "A,KTOE,AT\t120.5 \t130.1 p\t: \n"
        "A,KTOE,BE\t80.2 e\t: c\t75.0 \n"
        "A,KTOE,BG\t33.0 \t31.9 bp\t30.4 \n"
    )
    assert table.suggested_parts == ("2019", "2020", "2021")
    assert get_numbers(table)[:, 1].tolist()[::2] == [130.1, 31.9]
    assert get_diagnostic_codes(table) == []


def test_a_european_statistics_sheet_with_metadata_and_a_legend_is_parsed(read_content):
    table = read_content(
        "Data extracted on 02/01/2024 from [ESTAT];;;;;;\nDataset:;Land use [lan_use];;;;;\n"
        "Last updated:;12/12/2023 11:00;;;;;\n;;;;;;\n"
        "Time frequency;;Annual;;;;\nTime;;2018;;;;\n;;;;;;\n"
        "LANDUSE (Labels);Farms;;Forest;;Towns;\nGEO (Labels);;;;;;\n"
        "European Union - 27 countries;1 350,5;;1 210,0;;305,5;\n"
        "Aland;400,5;e;300,0;;100,5;\nBeland;250,0;;610,0;p;55,0;\n"
        "Celand;600,0;;100,0;;120,0;\nDeland;100,0;;200,0;;30,0;\n;;;;;;\n"
        "Special value;;;;;;\n:;not available;;;;;\nAvailable flags:;;;;;;\ne;estimated;;;;;\n"
    )
    assert table.suggested_parts == ("Farms", "Forest", "Towns")
    assert get_numbers(table)[:, 0].tolist() == [400.5, 250, 600, 100]


def test_a_japanese_statistics_table_is_parsed(read_content):
    table = read_content(
        "第１表　産業別就業者数,,,,,\n（単位：人）,,,,,\n,,,,,\n"
        "地域コード,地域,総数,産業,,\n,,,第１次産業,第２次産業,第３次産業\n"
        '00000,全国,"21,600","1,100","6,500","14,000"\n'
        '01000,北山県,"8,400",900,"2,500","5,000"\n02000,南川県,"4,200",200,"1,000","3,000"\n'
        '03000,東野県,"6,000",-,"2,000","4,000"\n04000,西海県,"3,000",-,"1,000","2,000"\n'
        "注）「-」は該当なし。,,,,,\n資料：架空の調査,,,,,\n",
        "cp932",
    )
    assert table.suggested_parts == ("第１次産業", "第２次産業", "第３次産業")
    assert format_cells(table)["地域コード"] == ["01000", "02000", "03000", "04000"]


def test_a_census_download_excludes_codes_and_margins_of_error_from_the_parts(read_content):
    table = read_content(
        "GEO_ID,NAME,B01_001E,B01_001M,B01_002E,B01_002M,B01_003E,B01_003M,\n"
        "Geography,Area,Estimate!!Total:,Margin of Error!!Total:,Estimate!!Total:!!Own,"
        "Margin of Error!!Total:!!Own,Estimate!!Total:!!Rent,Margin of Error!!Total:!!Rent,\n"
        + "".join(
            f'05US0{index},"Area {index}, State",{owner_count + renter_count},*****,'
            f"{owner_count},{owner_count // 9},{renter_count},{renter_count // 7},\n"
            for index, (owner_count, renter_count) in enumerate(
                [(900, 310), (420, 800), (77, 150), (5100, 900), (640, 20)]
            )
        )
    )
    assert table.suggested_parts == ("Estimate!!Total:!!Own", "Estimate!!Total:!!Rent")
    assert table.row_count == 5


def test_percentages_are_preferred_to_counts_under_merged_headers(read_content):
    rows = [(120, 60, 20), (30, 30, 40), (10, 300, 90), (250, 125, 125), (8, 12, 30), (70, 7, 23)]
    table = read_content(
        "District,Yes,,No,,Blank,\n,n,%,n,%,n,%\n(1),(2),(3),(4),(5),(6),(7)\n"
        + "".join(
            f"D{index}," + ",".join(f"{count},{100 * count / sum(row):.1f}" for count in row) + "\n"
            for index, row in enumerate(rows)
        )
    )
    assert table.row_count == 6
    assert [name[:5] for name in table.suggested_parts] == ["Yes %", "No % ", "Blank"]


def test_a_laboratory_report_gives_oxides_and_detection_limits(read_content):
    table = read_content(
        "Report number:,A24-0117\nClient:,Valley Survey\nSamples:,5\n\n"
        "Analyte Symbol,SiO2,Al2O3,MnO,CaO,LOI,Total,Sr\nUnit Symbol,%,%,%,%,%,%,ppm\n"
        "Detection Limit,0.01,0.01,0.005,0.01,,0.01,2\nMethod,ICP,ICP,ICP,ICP,GRAV,ICP,ICP\n"
        "R-1,61.20,17.10,0.120,19.50,1.50,99.42,310\nR-2,48.75,22.30,<DL,25.10,3.10,99.25,95\n"
        "R-3,72.10,12.45,0.050,14.80,0.90,100.3,540\nR-4,55.00,30.20,0.210,11.95,2.20,99.56,120\n"
        "R-5,66.60,9.90,0.080,21.40,1.10,99.08,870\n"
    )
    assert table.suggested_parts == ("SiO2", "Al2O3", "MnO", "CaO", "LOI")
    assert table.row_count == 5
    assert table.get_column("MnO").detection_limit == 0.005


def test_a_journal_table_with_samples_in_columns_is_transposed(read_content):
    table = read_content(
        "Table 2. Whole-rock analyses\nSample,K1,K2,K3,K4\nRock,basalt,basalt,dacite,dacite\n"
        "SiO2,49.1,50.3,65.2,66.0\nAl2O3,16.2,15.1,16.0,15.2\nFeO*,11.9,12.4,5.1,4.4\n"
        "MgO,9.5,8.2,2.0,1.7\nCaO,12.4,12.9,10.8,11.9\nP2O5,0.2,n.d.,0.1,0.1\n"
        "Total,99.3,98.9,99.2,99.3\n* all iron as FeO\n"
    )
    assert table.suggested_parts == ("SiO2", "Al2O3", "FeO*", "MgO", "CaO", "P2O5")
    assert format_cells(table)["Rock"] == ["basalt", "basalt", "dacite", "dacite"]


def test_a_feature_table_with_numbered_taxa_and_a_lineage_is_transposed(read_content):
    table = read_content(
        "# Constructed from biom file\n#OTU ID\tgut1\tgut2\tskin1\ttaxonomy\n"
        "4401\t10.0\t0.0\t31.0\tk__Bacteria; p__A\n873\t5.0\t77.0\t0.0\tk__Bacteria; p__B\n"
        "12\t0.0\t2.0\t140.0\tk__Bacteria; p__B\n99\t64.0\t1.0\t3.0\tk__Bacteria; p__C\n"
    )
    assert table.suggested_parts == ("4401", "873", "12", "99")
    assert get_numbers(table)[1].tolist() == [0, 77, 2, 1]


def test_spaces_in_a_statistics_package_export_are_missing_values(read_content):
    table = read_content(
        "\ufeffRespID;sex;v1;v2;v3\n1;1;,25;,5;,25\n2;2;,1; ;,3\n3;2;,6;,15;,25\n4;1;,05;,05;,9\n"
        "5;1;,3;,3;,4\n6;2;,2;,7;,1\n"
    )
    assert table.suggested_parts == ("v1", "v2", "v3")
    np.testing.assert_array_equal(get_numbers(table)[1], [0.1, np.nan, 0.3])


def test_an_online_survey_with_three_header_rows_is_parsed(read_content):
    table = read_content(
        "StartDate,Duration,Q1_1,Q1_2,Q1_3\nStart Date,Duration (in seconds),Price,Quality,Brand\n"
        + ",".join(f'"{{""ImportId"":""{import_id}""}}"' for import_id in "abcde")
        + "\n2024-01-02 10:00,95,50,30,20\n2024-01-02 10:05,210,10,80,10\n"
        "2024-01-02 11:00,61,35,35,30\n2024-01-03 09:00,133,0,40,60\n2024-01-03 09:30,78,70,5,25\n"
    )
    assert table.suggested_parts == ("Price", "Quality", "Brand")


def test_election_results_with_an_incomplete_header_are_parsed(read_content):
    table = read_content(
        "Commune;Nom;Voix\nAy;ROUX;120;BLANC;80\nBu;ROUX;45;BLANC;310\nEu;ROUX;9;BLANC;7\n"
    )
    assert get_numbers(table).tolist() == [[120, 80], [45, 310], [9, 7]]


def test_sieve_sizes_are_detected_as_column_names(read_content):
    table = read_content("Sample,0.063,0.125,0.25,0.5\nA,10,20,30,40\nB,25,45,20,10\nC,5,5,60,30\n")
    assert (table.suggested_parts, table.row_count) == (("0.063", "0.125", "0.25", "0.5"), 3)


def test_years_are_combined_with_their_merged_headers(read_content):
    table = read_content(
        "Region,Men,,Women,\n,2019,2020,2019,2020\nA,5,6,7,9\nB,14,3,2,8\nC,1,1,20,3\n"
    )
    assert table.suggested_parts == ("Men 2019", "Men 2020", "Women 2019", "Women 2020")


def test_a_world_indicators_download_is_parsed(read_content):
    table = read_content(
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-01-02",\n\n'
        '"Country Name","Country Code","1990","2000","2010",\n'
        '"Aland","ALA","","12.5","14.1",\n"Beland","BEL","3.25","4","9.5",\n'
    )
    assert (table.suggested_parts, table.row_count) == (("1990", "2000", "2010"), 2)
