"""Font fallback for figure labels in any script."""

import unicodedata
from functools import cache

from matplotlib import font_manager

from e2e_core.errors import log_message

# Bundled with matplotlib, so a figure that needs no fallback font is identical on every machine.
DEFAULT_FONT_FAMILY = "DejaVu Sans"
_MAX_LOGGED_CHARACTERS = 8  # missing characters that the warning lists


def select_font_families(text: str) -> list[str]:
    """Return the default font family, followed by installed families that cover the other characters of `text`.

    Fallback fonts are selected greedily by coverage. A warning is logged if no installed font covers a character.
    """
    families = [DEFAULT_FONT_FAMILY]
    missing_characters = {character for character in text if character.isprintable()}
    missing_characters -= _load_character_set(font_manager.findfont(DEFAULT_FONT_FAMILY))
    while missing_characters:
        font_path = _find_best_font(missing_characters)
        if font_path is None:
            _log_missing_characters(missing_characters)
            break
        font_manager.fontManager.addfont(font_path)  # matplotlib's font cache may predate the font's installation
        families.append(font_manager.get_font(font_path).family_name)
        missing_characters -= _load_character_set(font_path)
    return families


def compute_display_width(text: str) -> int:
    """Return the width of the text in Latin characters. East Asian wide and fullwidth characters count as two."""
    return sum(2 if _is_wide(character) else 1 for character in text)


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def _find_best_font(characters: set[str]) -> str | None:
    """Return the path of the installed font that covers the largest number of `characters`, or None if it is zero."""
    font_path = max(_list_installed_fonts(), key=lambda path: len(characters & _load_character_set(path)), default=None)
    if font_path and characters & _load_character_set(font_path):
        return font_path
    return None


def _log_missing_characters(characters: set[str]) -> None:
    if any(map(_is_wide, characters)):
        recommended_font = "Noto Sans CJK (on Debian and Ubuntu, fonts-noto-cjk)"
    else:
        recommended_font = "the Noto font for their script"
    examples = " ".join(sorted(characters)[:_MAX_LOGGED_CHARACTERS])
    log_message(
        f"No installed font has glyphs for {examples}, so the heat map renders them as boxes. "
        f"Install {recommended_font}."
    )


@cache
def _list_installed_fonts() -> list[str]:
    """Return the paths of the installed fonts, with regular sans-serif faces first."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path))


@cache
def _load_character_set(font_path: str) -> frozenset[str]:
    """Return the characters for which the font has glyphs."""
    try:
        return frozenset(map(chr, font_manager.get_font(font_path).get_charmap()))
    except (RuntimeError, OSError):  # matplotlib cannot load bitmap fonts
        return frozenset()
