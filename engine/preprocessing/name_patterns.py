"""What the names of columns and the labels of rows suggest. A match is a hint, never a proof.

The patterns match names from `keywords.tokenize_name`, except where a comment says otherwise.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from engine.readers.keywords import compile_keywords

# Surveys
INTERVIEW_DURATION = compile_keywords(
    r"duration(?: in)?(?: seconds| secs?| minutes| mins?)?|loi (?:seconds|minutes)|qtime"
    r"|(?:interview|survey|completion|response) (?:duration|length|time)(?: \w+)*"
    r"|time (?:taken|to complete)(?: \w+)*|length of interview|回答時間|所要時間"
)
RESPONSE_STATUS = compile_keywords(r"(?:response |interview )?(?:status|type)|distribution channel")
PREVIEW = compile_keywords(r"preview|test|spam", "プレビュー|テスト")
SURVEY_METADATA = compile_keywords(
    rf"respon(?:se|dent) ?id|respid|finished|progress|collector id|{INTERVIEW_DURATION.pattern}"
)
# What survey platforms record about an interview.
PARADATA = re.compile(
    r"status|response type|progress|duration(?: in seconds)?|finished|distribution channel"
    r"|user language|collector id|(?:start|end|recorded) date|ip address|response id"
)
SAMPLE_WEIGHT = compile_keywords(
    r"(?:sampl(?:e|ing)|survey|design|final|person|household|rim|post ?strat\w*) (?:weights?|wt)"
    r"|\w*(?:wgt|wght)\w*|(?:p|an|d|fin|final|per|hh)(?:weight|wt)|wtssall|gewichtung\w*"
    r"|pondération",
    "ウェイト|ウエイト|乗率",
)
WEIGHT = compile_keywords("weights?|wt|gewicht|poids|peso", SAMPLE_WEIGHT.pattern)

# A column of integers with such a name holds codes, however many there are.
CATEGORY_CODE = re.compile(
    r"(?:^| )(?:code|region|state|prefecture|province|county|district|country|occupation|industry"
    r"|sector|category|type|class|segment|brand|store|branch|ethnicity|religion|status|band"
    r"|bracket|group)$|(?:コード|都道府県|地域|職業|業種|区分|種別)$"
)

# Matches a whole cell in a column of known classes.
UNKNOWN_CLASS = re.compile(
    r"[-–—.?？]*|#?n/a|na|nan|null|unknown|unclassified|unlabell?ed|unassigned|不明|未知|未分類",
    re.I,
)

NON_VOTES = compile_keywords(
    r"electors|electorate|registered|voters|abstained|abstentions|invalid|spoilt|rejected|inscrits"
    r"|votants|nuls|wähler|wählende|ungültige?|nulos|nulle|votantes|votanti|eleitores|elettori"
    r"|censo|abstenci[oó]n\w*"
)

# Numbers that describe a sample. The first kind may be anywhere in a name, the second is all of it.
_DESCRIPTOR = (
    r"age|birth|income|salary|earnings|children|kids?|kidhome|teens?|teenhome|tenure|recency|score"
    r"|(?:household|hh|family) size|rating|satisfaction|nps|bmi|dose|days|weeks|months|since"
    r"|ph|temp|temperature|salinity|conduc\w*|altitude|elev|elevation|humidity|precipitation"
    r"|rainfall|turnout|dens(?:ity)?|gdp|ratio|richness|shannon|simpson|chao1|number of|num [a-z]+"
    r"|bp|spike|marker|tablets?|edad|idade|einkommen|âge|revenu|tiefe|profondeur|profundidade?"
    r"|wages?|salaire|gehalt|lohn|renda|ingresos?|reddito|inkomen|(?:med ?)?hh ?(?:inc|size)|agea"
    r"|credit limit|population|pop(?:19|20)?\d\d|inhabitants|einwohner|habitant\w+|eduyrs"
    r"|years (?:of|in|at) \w+|velocity|turbidity|secchi|sst|dissolved oxygen|evenness|diversity"
    r"|(?:raw|input|filtered|total|mapped) reads|non ?chimeric|observed (?:otus|features|species)"
)
_WHOLE_NAME_DESCRIPTOR = (
    r"(?:(?:sample|water|top|bottom|mid|core|body) )?(?:depth|thickness|height|weight|mass|volume"
    r"|area|distance|slope|aspect|quantity|top|bottom|wt|alter|status|year|stage|ec|tds"
    r"|observer|rooms)"
    r"(?: (?:top|bottom|from|to|min|max))?(?: (?:[kcm]?m[23]?|k?g|ml|ha|ft))?"
    r"|(?:library size|read depth|sequencing depth|num otus)"
    rf"|{NON_VOTES.pattern}.*"
)
DESCRIPTOR = compile_keywords(
    _DESCRIPTOR,
    rf"^(?:{_WHOLE_NAME_DESCRIPTOR}|{SURVEY_METADATA.pattern})$|{SAMPLE_WEIGHT.pattern}"
    r"|^(?:年齢|年収|世帯年収|収入|世帯人[数員]|標高|水深|深[度さ]|[水気]温|身長|体重)(?!\S)",
)
# Matches a whole name. These descriptors are codes, so a column with decimals is something else.
CODED_DESCRIPTOR = re.compile(r"status|stage|observer|progress|finished")
# These often describe a sample, but are parts in other tables.
AMBIGUOUS_DESCRIPTOR = compile_keywords(
    r"adults|persons|personnes|personen|size|surface|balance|visits|orders|calls|price|bill|limit"
    r"|index|rate|level|years|pop|alt|dist|distance|length|width|depth|volume|weight|flow|slope"
    r"|moisture|canopy|catchment|oxygen|do|hardness|alkalinity|chl|chla|chlorophyll|charcoal|conc"
    r"|concentration|glucose|crp|cholesterol|filtered|denoised|observed|energy|kcal|calories"
)
# A column that is included in an earlier one.
BREAKDOWN = compile_keywords(
    r"of which|thereof|darunter|davon|dont|di cui|waarvan|varav|w tym|de (?:los|las) cuales"
    r"|(?:mono|poly)? ?(?:un)?saturate[ds]|sugars",
    "うち",
)
# A token that the names of parts often share, and that says what their numbers measure.
QUANTITY = compile_keywords(
    r"spend|spent|spending|exp|expenditure|mnt|amt|amount|sales|cost|votes?|count|share|pct|percent"
    r"|points|minutes|mins|hours|time|cover|abundance|reads|q\d+",
    "支出|売上|得票",
)
# A prefix or suffix that tells apart several wholes with the same parts.
WHOLE_QUALIFIER = compile_keywords(
    r"(?:19|20)\d\d|^n$|%|pct|percent|count|share|votes?|first|second|final|previous|before|after|pre"
    r"|post|baseline|(?:wave|w|q|t|round)\d|erststimmen|zweitstimmen|endgültig|vorperiode"
    r"|[ie][mx]ports?|sales|units|value|volume|amount|qty|quantity|actual|budget|plan|ideal|current"
    r"|production|consumption|capacity|generation|importance|preferred"
)
# A prefix or suffix that says for which people or days a part was measured.
POPULATION = compile_keywords(
    r"(?:wo)?men|(?:fe)?males?|[mfwh]|boys|girls|männer|frauen|männlich|weiblich|hommes|femmes"
    r"|hombres|mujeres|homens|mulheres|uomini|donne|maschi|femmine|mannen|vrouwen|män|kvinnor"
    r"|urban|rural|adults?|child(?:ren)?|husbands?|wife|wives|mothers?|fathers?|natives?"
    r"|foreign(?:ers)?|week(?:day|end)s?|(?:satur|sun)days?|summer|winter|[男女][性子]?|平日|休日"
)
CUMULATIVE = compile_keywords(
    r"passing|passante?|finer|cum|cumul\w*|undersize|durchgang|kumul\w*", "通過|累積|累計"
)
# A population of cells that contains others.
PARENT_GATE = compile_keywords(
    r"(?:all )?events|(?:live|viable|single)(?: cells)?|singlets|cd45|cd3|t cells|leu[ck]ocytes|wbc"
)

# The columns of a long table: the names of the parts, the keys of the rows, and the values.
PART_CATEGORY = compile_keywords(
    r"categor(?:y|ies|ia|ie)|kategorie|item|product|department|party|partei|parti|candidate"
    r"|species|taxon|taxa|otu|asv|genus|phylum|analyte|element|oxide|parameter|determinand|compound"
    r"|characteristic|activity|series|indicator|variable|source|fuel|sector|industry|commodity|crop"
    r"|mineral|brand|cause|part|component|attribute|cell type|land (?:use|cover)"
    r"|secteur|sektor|settore|branche|partido|partij|candidato?|kandidat|espèce|especie|produit"
    r"|produc?to|produkt|catégorie|categoría|occupation|coicop\w*|nace\w*|siec|acl\d*|cofog\d*",
    "産業|職業|品目|分類|カテゴリ|商品|政党|種名|項目|部門",
)
SUBJECT_KEY = compile_keywords(
    r"customer|cust|client|household|hh|user|member|shopper|respondent|participant|person|patient"
    r"|subject|sample|specimen|case|tucaseid|kunde|probe",
    "顧客|会員|世帯|回答者|試料",
)
PLACE_KEY = compile_keywords(
    r"place|site|station|plot|store|shop|location|area|country|entity|geo|state|county|region|district"
    r"|constituency|seat|precinct|municipality|ward|fund|company|id",
    "地点|地域|店舗|都道府県|市区町村",
)
MEASURE_KIND = compile_keywords(r"units?|element|measure|metric|statistic|currency", "単位")
# A name that says nothing of what is counted, so another column must.
VALUE = compile_keywords(
    r"(?:obs |total )?(?:values?|val|votes)|estimate|result|abundance|amount|wert|anzahl|valeur"
    r"|effectif|valore?|voix|votos|stimmen|値"
)
MEASURE = compile_keywords(
    r"amounts|sales|spend|spending|revenue|cost|price|quantity|qty|discount|disc|[a-z]+votes|count"
    r"|n|freq|frequency|reads|conc|concentration|minutes|hours|duration|percent|pct|share|total"
    r"|profit|upper|lower|prozent|anteil|^part$|pourcentage|porcentaje|umsatz|menge|montant|importe",
    f"金額|売上|数量|単価|得票|値|{VALUE.pattern}",
)

# The first column's header, and the sample names, in a table whose samples are columns.
PART_COLUMN_HEADER = re.compile(
    r"(?:# )?(?:(?:otu|asv|feature)s?(?: ?id)?|clade name|taxonomy|oxides?|elements?|analytes?)"
)
# These also head the rows of a table of traits.
AMBIGUOUS_PART_COLUMN_HEADER = compile_keywords(
    r"taxon|taxa|species|genus|phylum|pathways?|genes?|compounds?|metabolites?|minerals?"
    r"|components?|parameters?|variables?|fatty acids?|cell types?"
)
SIZE = compile_keywords(r"sieves?|mesh|aperture|sizes?|diameter|phi|φ|[mμu]m|microns?", "粒径")
SIEVE_SIZE = compile_keywords(
    r"(?:sieve|(?:grain|particle) size)(?: size| opening)?(?: [mμu]m)?|(?:size|diameter) [μu]?m+",
    "粒径",
)
# A numeric column of a transposed table that describes the parts.
PART_DESCRIPTOR = compile_keywords(
    r"taxid|length|mass|m z|mz|rt|retention time|confidence|score|unnamed 0"
    r"|p?ident(?:ity)?|similarity|e ?value|prevalence|tax ?level|daughterlevels|# perc|tot all"
)
# The column of a transposed table that gives each taxon's rank.
RANK_COLUMN_HEADER = compile_keywords(
    r"(?:tax(?:on|onomy|onomic)? ?)?(?:rank|level|lvl)(?: type| code)?"
)
# A sample's second column: its shares, or in Kraken's reports its reads at exactly that rank.
RELATIVE_MEASURE = compile_keywords(r"frac|fraction|pct|percent|share|rel|relative|tpm|rpkm|lvl")
TAXON_ID = compile_keywords(r"(?:ncbi )?tax(?:onomy)? ?id")
RANK_WORDS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
# Numbered questions or classes, years, quantities, ranges and fatty acids, which are no samples.
NUMBERED_VARIABLE = compile_keywords(
    r"(?:[qvxy]|var|part|item|question|option|topic|cat|category|class|type|group|cluster|bin|band"
    r"|ages?|aged|grade|level|party|product|brand|sector|col|column|feature|component|size|week"
    r"|month|day|hour|wave|round|under|over) ?\d\w*|\D{0,4}(?:19|20)\d\d(?:[a-z]\d*)?"
    r"|\d+ ?(?:to \d+|years?|yrs?|[mcnμu]m|phi)|\d+ \d+k?|\d+k|c[12]?\d \d\w*",
    "歳|年",
)
SAMPLE_NAME = re.compile(r"(?:sample|respondent|specimen|patient|[sed]rr|gsm|試料) ?\d+")
AMBIGUOUS_SAMPLE_NAME = re.compile(r"(?:s|id|row|obs|case|subject|site|station|plot|customer) ?\d+")

# Laboratories
SAMPLE_TYPE = compile_keywords(r"type|kind|category|qc|qaqc|sample|id|description")
QUALITY_CONTROL = compile_keywords(
    r"std\d*|standards?|blk\d*|blanks?\d*|crm\d*|srm\d*|qc\d*|qaqc|dups?|duplicates?|repeats?"
    r"|oreas\w*|lcs|ccv|reference materials?|quality control|^rep$",
    "標準試料|ブランク",
)

# The corners of the soil texture triangle. A name may be one of several fractions: "fine sand".
SAND = compile_keywords(
    r"(?:fein|mittel|grob|fine|coarse|tot|total|pct|per)?sand(?:total|tot|pct|gehalt|\d+)?|snd(?:ppt)?"
    r"|sables?|arenas?|areia|sabbia|zand|piasek|hiekka|kum|pasir|песок|모래",
    "(?<![粉微])砂",
)
SILT = compile_keywords(
    r"(?:fine|coarse|tot|total|pct|per)?silt(?:total|tot|pct|\d+)?|slt(?:ppt)?|silte|limons?|limos?"
    r"|(?:fein|mittel|grob)?schluff(?:gehalt)?|leem|pył|debu|пыль|алеврит|미사|실트",
    "シルト|微砂|粉[砂粒]",
)
CLAY = compile_keywords(
    r"(?:tot|total|pct|per)?clay(?:total|tot|pct|\d+)?|cly(?:ppt)?|argiles?|arcillas?|argill?a"
    r"|^ton|tongehalt|klei|lutum|ler|leire|ił|savi|kil|liat|глина|점토",
    "[粘黏][土粒]",
)
TEXTURE_CLASS = compile_keywords("loam|loamy|sandy|silty|clayey", "壌土|壤土")
# (clay, sand, silt). These are so short that they count only as all the parts of a table.
TEXTURE_ABBREVIATIONS = (
    ("cl", "sa", "si"), ("c", "sa", "si"), ("c", "s", "si"), ("cl", "s", "si"), ("t", "s", "u"),
)  # fmt: skip

# The corners of the AFM triangle. These match a whole name, without spaces or a unit.
ALKALIS = re.compile(
    r"a|(?:total)?(?:alk|alkal(?:is?|ies|ien)|[aá]lcal(?:is?|ins))|na2ok2o|k2ona2o|アルカリ|全碱"
)
SODIUM_OXIDE, POTASSIUM_OXIDE = re.compile("na2o"), re.compile("k2o")
TOTAL_FERROUS_OXIDE = re.compile(
    r"f|(?:total)?(?:iron|eisen|fer|hierro|ferro)|feo(?:t|tot|total)|t(?:otal)?feo|feofe2o3|全?[鉄铁]"
)
TOTAL_FERRIC_OXIDE = re.compile(r"fe2o3(?:t|tot|total)|t(?:otal)?fe2o3")
FERROUS_OXIDE, FERRIC_OXIDE = re.compile("feo"), re.compile("fe2o3")
MAGNESIA = re.compile(r"m|mgo|magn[eé]si(?:a|um|o|e)|マグネシウム|镁")
MASS_UNIT = compile_keywords("wt|weight|mass|pct|percent|perc")

# The axes of a map. A name that says "latitude" or "longitude" is in degrees.
LONGITUDE = compile_keywords(
    r"longitude?|longitudine|long?|lng|(?:dec|gps)long?|längengrad|долгота|경도", "[経经經]度"
)
LATITUDE = compile_keywords(
    r"latitude?|latitudine|(?:dec|gps)?lat|breitengrad|широта|위도", "[緯纬]度"
)
EASTING = compile_keywords(
    r"eastings?|rechtswert|ostwert|x ?coo\w*|coord\w* x|(?:utm|gps|point|pos)\w* (?:x|e|east)"
    r"|utm[xe]|(?:x|e|east) (?:utm|gps|wgs|laea|proj)\w*|^x(?: k?m)?$",
)
NORTHING = compile_keywords(
    r"northings?|hochwert|nordwert|y ?coo\w*|coord\w* y|(?:utm|gps|point|pos)\w* (?:y|n|north)"
    r"|utm[yn]|(?:y|n|north) (?:utm|gps|wgs|laea|proj)\w*|^y(?: k?m)?$",
)

# These match untokenized names.
_ELEMENT = (
    "(?:A[glsu]|B[aeir]?|C[adelorsu]?|Dy|E[ru]|Fe?|G[ade]|H[fgo]?|I[nr]?|K|L[aiu]|M[gno]|N[abdi]?"
    "|Os?|P[bdrt]?|R[behu]|S[bceimnr]?|T[abehilm]|U|V|W|Yb?|Z[nr])"
)
_OXIDE = rf"{_ELEMENT}\d?O\d?(?: ?[t*+-]|tot)?|LOI"
_END = r"(?![^\W\d_]|\d)"
OXIDE = re.compile(rf"(?:{_OXIDE}){_END}", re.IGNORECASE)
MAJOR_OXIDE = re.compile(r"SiO2|TiO2|Al2O3|Fe2O3|FeO|MnO|MgO|CaO|Na2O|K2O|P2O5", re.IGNORECASE)
VOLATILE_ELEMENT = re.compile(rf"(?:F|Cl|CL|S){_END}")
_CHEMICAL = re.compile(
    rf"(?:[a-z]+[ _.])?({_ELEMENT}|{_ELEMENT.upper()}|(?i:{_OXIDE})|HCO3|NH4|T[OI]C){_END}"
)
TAXON = re.compile(
    r"\b[kdpcofgs]__|^(?:Bacteria|Archaea|Fungi|Eukaryota)[;|]|(?i:z?otu|asv)[ _]?\d"
)
# The last rank in a name such as "p__Firmicutes" or "k__Bacteria.p__Firmicutes".
TAXON_RANK = re.compile(r"(?:.*[\W_])?([a-z]\d*)__")
# An oxide, an element, a taxon or a DNA sequence.
PART_NAME = re.compile(
    rf"(?:{_OXIDE}|(?=[A-Z][a-z]){_ELEMENT})(?:[ _(].*)?"
    r"|.*\b[kdpg]__.*|Bacteria;.*|(?i:z?otu|asv)[ _]?\d+|[ACGTN]{30,}"
)
IRON_OXIDE = re.compile(r"(?:T ?)?Fe(?:O|2O3)", re.IGNORECASE)
TOTAL_IRON = re.compile(r"Fe(?:O|2O3)[ _(]?(?:t|tot|total|\*)(?![a-z])|T ?Fe2?O", re.IGNORECASE)
# A band of ages, as in "Aged 15 64", "85 and over" or "0 14歳".
AGE_BAND = re.compile(
    r"(?i:^(?:(?:aged?|under|over|pop|y) ?)*\d+(?: to)?(?: \d+)?(?:$|歳| (?:y|and|or|plus|ans|j)))"
)
# A year or a date, as in "2019", "2019 [YR2019]", "X2019" or "2019-03".
PERIOD = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-/ ]?[QM]?\d{1,2}){0,2}(?!\d)")
# A month or a quarter, as in "Jan", "Q1 2023" or "4月".
SEASON = re.compile(
    r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|Q[1-4]|\d\d?月)[-. ]*\d*"
)


@lru_cache(2**14)  # several rules read every name of a wide table
def parse_chemical_symbol(name: str) -> str | None:
    """Return the element or formula in a name such as "Cu", "soil_Cu" or "SiO2 (%)", or None."""
    match = _CHEMICAL.match(name)
    return match and match[1].upper()


def are_chemical_names(names: Sequence[str]) -> bool:
    """Return whether most of `names` are chemical. Single letters alone are not."""
    symbols = list(filter(None, map(parse_chemical_symbol, names)))
    return len(symbols) > len(names) / 2 and max(map(len, symbols)) > 1
