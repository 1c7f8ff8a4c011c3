"""Cell references as a spreadsheet shows them, such as CQ12. Indices are zero-based."""

from functools import lru_cache


def format_reference(row: int, column: int) -> str:
    letters, quotient = "", column + 1
    while quotient:
        quotient, letter_index = divmod(quotient - 1, 26)
        letters = chr(ord("A") + letter_index) + letters
    return f"{letters}{row + 1}"


@lru_cache
def parse_column_letters(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
