"""Detection of a text file's encoding."""

import codecs
import locale
from typing import BinaryIO

from engine.core.diagnostics import InputError, create_diagnostic

# The display name of each Python codec, for the encoding menu.
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp932": "Shift-JIS",
    "euc_jp": "EUC-JP",
    "gb18030": "GB 18030",
    "cp950": "Big5",
    "cp949": "EUC-KR",
    "cp874": "Windows-874",
    **{f"cp{page}": f"Windows-{page}" for page in range(1250, 1259)},
    "mac-roman": "Mac Roman",
}
# A table has too little text to distinguish more candidates: "£" and "±" are misdetected as Thai or
# cp1250, "µg/g" as cp949, and "砂,泥,礫" as Big5. Those are candidates only in their own locales.
CANDIDATE_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "euc_jp", "gb18030"),
)
# The languages of each Windows code page, with the territory where the code page depends on it.
LOCAL_CODE_PAGES = {
    "cp874": "th",
    "cp949": "ko",
    "cp950": "zh_TW zh_HK zh_MO",
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk mk ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
}
# chardet's result is stable well below this sample size.
SAMPLE_BYTES = 2**15
# Small enough to stay in the CPU cache while it is scanned.
SCAN_CHUNK_BYTES = 2**18


def detect_encoding(stream: BinaryIO) -> str:
    if not (sample := _read_sample(stream)):
        return "utf-8"

    import chardet

    candidates = [*CANDIDATE_ENCODINGS, *_get_local_code_pages()]
    encoding = chardet.detect(sample, include_encodings=candidates, prefer_superset=True)[
        "encoding"
    ]
    if not encoding:
        raise InputError(create_diagnostic("not-a-table"))
    return encoding


def get_codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError, ValueError:
        raise InputError(create_diagnostic("no-encoding", name=encoding)) from None


def _get_local_code_pages() -> list[str]:
    """Return the locale's code pages. Windows reports its code page; others, only the language."""
    locale_name = locale.setlocale(locale.LC_CTYPE).partition(".")[0]
    locale_names = {locale_name, locale_name.partition("_")[0]}
    return [
        code_page
        for code_page, languages in LOCAL_CODE_PAGES.items()
        if code_page == locale.getencoding() or not locale_names.isdisjoint(languages.split())
    ]


def _read_sample(stream: BinaryIO) -> bytes:
    """Return non-ASCII lines from anywhere in `stream`; ASCII digits would dominate detection."""
    stream.seek(0)
    sample = stream.read(SAMPLE_BYTES)
    if sample.count(0) < len(sample) / 10:  # else UTF-16, which cannot be split into lines
        stream.seek(0)
        sample = b""
        while len(sample) < SAMPLE_BYTES and (chunk := stream.read(SCAN_CHUNK_BYTES)):
            if not chunk.isascii():
                lines = (chunk + stream.readline(SCAN_CHUNK_BYTES)).splitlines(keepends=True)
                sample += b"".join(line for line in lines if not line.isascii())
    return sample[:SAMPLE_BYTES]
