"""Short plain numbers, each parsed as one 64-bit word.

Many expression tables hold nothing else, and the time saved on them pays for all the checks.
"""

import numpy as np

_WORD = 8
_ZERO, _MINUS = b"0-"
_EACH_BYTE = 0x0101010101010101
_SCALES = 10.0 ** (np.arange(8 * _WORD + 1) // 8 % _WORD)  # by the bits after the decimal mark


def parse_short(rows: list[str], width: int, separator: str, decimal: str) -> np.ndarray | None:
    """What `float` gives for cells such as 12 and -3.25, or None if there is any other kind.

    A cell may have eight characters after its sign.
    """
    text = separator.join(["0" * _WORD, *rows, ""]).encode()
    characters = np.frombuffer(text, np.uint8)
    bounds = np.flatnonzero(characters == ord(separator))
    row_ends = _WORD + np.cumsum([len(row) + 1 for row in rows])
    if len(bounds) != len(rows) * width + 1 or (bounds[width::width] != row_ends).any():
        return None
    lengths = np.diff(bounds) - 1
    signs = 0
    if _MINUS in text:
        is_negative = characters.take(bounds[:-1] + 1) == _MINUS
        lengths -= is_negative
        signs = int(np.count_nonzero(is_negative))
    marks = np.count_nonzero(characters == ord(decimal)) if decimal != separator else 0
    not_digits = np.count_nonzero(characters - _ZERO > 9)
    if not_digits != len(bounds) + signs + marks or not 0 < lengths.min() <= lengths.max() <= _WORD:
        return None

    words = _last_words(text, bounds[1:], lengths)
    if marks:
        # Of a digit, a point and a comma, only the digit has this bit unset by now.
        mark = (words >> 4) & _EACH_BYTE
        if np.count_nonzero(mark) != marks or mark[lengths == 1].any():
            return None
        before = mark - (mark > 0)
        after = ~(before | mark * 0xFF)
        values = _spelt((words & after) | ((words & before) << 8))
        values /= _SCALES.take(np.bitwise_count(after))  # both exact, so rounded correctly
    else:
        values = _spelt(words)
    if signs:
        values *= 1 - 2 * is_negative.view(np.int8)
    return values.reshape(-1, width)


def _last_words(text: bytes, ends: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each cell as a word of one digit a byte, with zeros in front."""
    words = np.ndarray(len(text) - _WORD + 1, "<u8", text, strides=1)[ends - _WORD]
    foreign_bits = (8 * (_WORD - lengths)).view(np.uint64)
    words ^= _ZERO * _EACH_BYTE
    words >>= foreign_bits
    words <<= foreign_bits
    return words


def _spelt(words: np.ndarray) -> np.ndarray:
    """Join neighbouring digits into pairs, pairs into fours, and fours into one number."""
    for digits, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        words *= (10**digits << 8 * digits) + 1
        words >>= 8 * digits
        words &= mask
    return words.view(np.int64).astype(np.float64)
