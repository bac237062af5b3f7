"""The schema of a corpus: its slots, their values, and the surface forms that realize those values.

The fields of the `Settings` classes are stored keys, so renaming one needs a bundle migration.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import yaml
from pydantic import AfterValidator

from e2e_core.data.cells import LIST_SEPARATOR
from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import MR, REQUESTED_VALUE, normalize_slot_name, normalize_value
from e2e_core.errors import InputError, add_error_location, format_choices, quote_value
from e2e_core.settings import Settings, read_yaml
from e2e_core.slots.english import (
    NULL_VALUE_SHAPES,
    WORD_LISTS,
    ValueShape,
    classify_value_shape,
    takes_definite_article,
)
from e2e_core.slots.formats import (
    ORDINAL_FORMATS,
    SCALING_FORMATS,
    apply_format,
    get_unit,
    is_number,
    is_range,
    join_range,
    parse_number,
    validate_format_name,
)

SNAKE_CASE = re.compile(r"[^\W\d_]+(?:_[^\W_]+)+")
TRUE_VALUES = ("yes", "true", "y", "1")
FALSE_VALUES = ("no", "false", "n", "0")


class SlotValue(NamedTuple):
    """A slot with one value. A list slot has one `SlotValue` per item."""

    slot: str
    value: str

    def __str__(self) -> str:
        return f"{self.slot}[{self.value}]"


DialogueActs = tuple[tuple[str, tuple[SlotValue, ...]], ...]  # (act name, slot values) for each dialogue act
FormatName = Annotated[str, AfterValidator(validate_format_name)]


class RedactedValues(Settings):
    """The features of the values that were removed from `Slot.seen` because they are private."""

    count: int = 0
    shapes: list[ValueShape] = []
    lowercase: bool = True  # all of them are lowercase


class Slot(Settings):
    """The type, values and surface forms of one slot."""

    required: bool = True  # the text for a spreadsheet row must realize the slot; a slot that is not is optional
    optional_values: list[str] = []  # the values of a required slot that are optional, such as `no`
    unmentioned: bool = False  # no training text realizes the slot, so it is realized only if it is required
    suppressed_values: list[str] = []  # values with an empty `sentence`, which are never planned; `other` is any value
    verbatim: bool = False  # open-class slot: a value that is not in `values` is delexicalized and copied into the text
    numeric: bool = False  # the values are quantities, times or dates
    names: bool = False  # the values are proper names, which have one value type regardless of their shape
    is_list: bool = False  # a value is a list of items, separated by commas or semicolons
    multivalued: bool = False  # a training MR has the slot more than once, with different values
    stacked: bool = False  # before a noun, list items are joined without commas: "an indie puzzle game"
    yes_no: bool = False  # Boolean slot: a negated phrase realizes the opposite value
    may_repeat: bool = False  # a repeated mention is not a slot error
    may_negate: bool = False  # a negated mention is not a slot error: "I did not like Tetris"
    underscores: bool = False  # texts keep underscores; otherwise `street_food` is realized as "street food"
    formats: list[FormatName] = []  # alignment accepts all of them; generation uses the first that applies
    label: str = ""  # replaces the slot name in the default sentence: "Mac release"
    sentence: str | dict[str, str] = ""  # custom sentence template with {value}, or one per value or value shape
    values: dict[str, list[str]] = {}  # lexicon: the phrases that realize each value that is not delexicalized
    special: list[str] = []  # keys of `values` that do not occur literally in the texts
    unchecked: list[str] = []  # values whose phrases have too low a recall to report the value as missing
    seen: list[str] = []  # copied training values; a mention of one that is not in the MR is a slot error
    private: list[str] = []  # training values that can identify a row, which `Redactor` removes from a bundle
    redacted: RedactedValues = RedactedValues()
    cues: list[str] = []  # words that introduce a copied value of this slot only
    units: list[str] = []  # unit words, one of which must follow a number
    measure: str = ""  # template of a number with its currency or unit, for the default sentence: £{value}
    plurals: dict[str, str] = {}  # singular noun that follows 1 -> the form that follows other numbers
    items: dict[str, str] = {}  # surface form of each list item or coded value: "a garden", "full-time"
    definite_values: list[str] = []  # names that take "the" after a preposition: "in the Cotswolds"
    frames: list[str] = []  # value types that occur in the training data; see `get_value_type`
    position: float = 1  # mean relative position of the slot's mentions in a text, from 0 to 1
    contexts: dict[str, int] = {}  # counts of the n-grams around the slot's values, for the context classifier
    contexts_by_act: dict[str, dict[str, int]] = {}  # the same counts for each dialogue act

    @cached_property
    def canonical_values(self) -> dict[str, str]:
        """The canonical spelling of each known value, keyed by its normalized form."""
        copied_values = self.seen if self.frames and not self.names else []
        canonical_values = {normalize_value(value): value for value in (*copied_values, *self.values)}
        if self.yes_no:
            for synonyms in (TRUE_VALUES, FALSE_VALUES):
                spellings = [canonical_values[synonym] for synonym in synonyms if synonym in canonical_values]
                if spellings:
                    canonical_values = dict.fromkeys(synonyms, spellings[0]) | canonical_values
        return canonical_values

    def canonicalize_value(self, value: str) -> str:
        """Return `value` in the schema's spelling. A requested value (`?`) becomes the empty string."""
        canonical_value = self.canonical_values.get(normalize_value(value))
        if canonical_value is not None:
            return canonical_value
        if value == REQUESTED_VALUE:
            return ""
        return value.replace("_", " ") if not self.underscores and SNAKE_CASE.fullmatch(value) else value

    def get_surface_forms(self, value: str) -> tuple[str, ...]:
        """Return the accepted surface forms of a copied value. Generation uses the first."""
        return _build_surface_forms(tuple(self.formats), self.numeric, value)

    def get_value_type(self, value: str, item_count: int = 1) -> str:
        """Return the type of `value`. Values of one type are interchangeable in a sentence.

        The type is a `ValueShape`, the unit of a number, "several" for a list of several items, or the empty string.

        :param item_count: Number of items in the list that contains `value`, for a list slot.
        """
        shape = classify_value_shape(value)
        if shape in NULL_VALUE_SHAPES or (shape == "negated" and not self.names):
            return shape
        if self.is_list:
            return "several" if item_count > 1 else ""
        if self.numeric and is_number(value):
            return self._get_number_type(value)
        shape = classify_value_shape(self.get_surface_forms(value)[0])
        if shape == "adjective" and shape not in self.frames:  # "ocean" is a noun despite its adjective suffix
            shape = "noun"
        return "" if self.names and shape != "phrase" else shape

    def _get_number_type(self, value: str) -> str:
        if (parse_number(value) or 0) < 0 and "absolute" in self.formats:
            return "negative"
        if self.formats[:1] == ["percent"] and not apply_format("percent", value):
            return "unscaled"
        return get_unit(value)

    @cached_property
    def verbs(self) -> frozenset[str]:
        """The words that are verbs after a value of this slot. "stops" is a noun in "3 stops"."""
        return WORD_LISTS["verbs"] - {*self.units, *self.plurals.values()}

    @property
    def takes_articles(self) -> bool:
        """Whether more than a third of the surface forms in `items` start with an indefinite article."""
        article_count = sum(surface_form.startswith(("a ", "an ")) for surface_form in self.items.values())
        return 3 * article_count > len(self.items)

    def is_definite(self, value: str) -> bool:
        """Return whether `value` takes "the" after a preposition. The training texts decide for a value they have."""
        return value in self.definite_values or (takes_definite_article(value) and value not in self.seen)

    def is_paraphrased_only(self, value: str) -> bool:
        """Return whether texts realize `value` only through its phrases, so that it must not be copied."""
        return not self.verbatim or value in self.special

    def get_opposite_value(self, value: str) -> str | None:
        """Return the negation of a Boolean value, or None if the slot or `value` is not Boolean."""
        normalized_value = normalize_value(value)
        if not self.yes_no or normalized_value not in TRUE_VALUES + FALSE_VALUES:
            return None
        opposite_value = "no" if normalized_value in TRUE_VALUES else "yes"
        return self.canonical_values.get(opposite_value, opposite_value)


_UNKNOWN_SLOT = Slot()


@lru_cache(maxsize=1 << 12)
def _build_surface_forms(format_names: tuple[str, ...], is_numeric: bool, value: str) -> tuple[str, ...]:
    """Return the distinct surface forms of `value`, in order of preference."""
    applicable_formats = [name for name in format_names if name not in ORDINAL_FORMATS and apply_format(name, value)]
    is_scaled = bool(applicable_formats) and applicable_formats[0] in SCALING_FORMATS
    formatted_values = _apply_formats(applicable_formats[:1] if is_scaled else applicable_formats, value)
    surface_forms = [*formatted_values] if is_scaled else [*formatted_values, value]
    if is_numeric:
        surface_forms += _list_number_variants(value, formatted_values)
    surface_forms += _apply_formats([name for name in ORDINAL_FORMATS if name in format_names], value)
    if is_numeric:  # a number word can start a sentence
        surface_forms += [surface_form.capitalize() for surface_form in surface_forms if surface_form.islower()]
    return tuple(dict.fromkeys(surface_forms))


def _list_number_variants(value: str, surface_forms: list[str]) -> list[str]:
    """Return the forms that a context can require: "between 3 and 5" for a range, and 7.50 for the price 7.5."""
    if is_range(value):
        return [
            join_range(surface_form, conjunction) for surface_form in surface_forms for conjunction in ("to", "and")
        ]
    return [f"{surface_form}0" for surface_form in surface_forms if re.search(r"\.\d$", surface_form)]


def _apply_formats(format_names: list[str], value: str) -> list[str]:
    """Return `value` in each of the formats that apply to it."""
    return [surface_form for name in format_names if (surface_form := apply_format(name, value))]


class WordGroup(Settings):
    """Words that are licensed by the same MR features."""

    needs: list[str] = []  # required MR features: each is a slot, a `slot[value]` or an `act()`
    words: str  # separated by spaces


class Template(Settings):
    """A delexicalized sentence of the corpus that passed verification."""

    text: str
    # For each realized slot value, the alternatives that match it: `slot[value]`, or its placeholder followed by
    # each value type that occurred in this sentence.
    needs: list[list[str]]
    act: str
    opens: bool  # the sentence is the first of a text, and so realizes the dialogue act
    position: float  # mean relative position in a text, from 0 to 1
    cost: float  # the template generator minimizes the sum over a text's sentences


class ContentPlan(Settings):
    """The slots that one training text realizes."""

    slots: list[str]  # in text order: the name of a slot whose value is copied, or else `slot[value]`
    word_count: int


class Schema(Settings):
    """The slots, dialogue acts, text conventions and templates of a corpus."""

    english: bool = False  # apply English rules for negation and articles
    capitals: Literal["sentences", "names", "none"] = "sentences"  # what the corpus capitalizes
    columns: ColumnSettings = ColumnSettings()  # column roles of the training table, reused to read new rows
    selects_content: bool = False  # the corpus is a spreadsheet, whose texts need not realize every cell
    formulaic: bool = (
        False  # if `selects_content`: the texts seem to be filled-in templates, as they have few rare words
    )
    full_stops: bool = False  # texts end with a sentence terminator
    stop: str = "."  # the sentence terminator; " ." in a tokenized corpus
    subject: str = ""  # the slot that names the entity that a text describes
    acts: list[str] = []
    plain_act: str = ""  # the default dialogue act, whose texts only state their slot values
    negative_acts: list[str] = []  # acts whose texts contain a negation
    question_acts: list[str] = []  # acts whose texts contain a question
    slots: dict[str, Slot] = {}
    ignore: list[str] = []  # phrases that realize no slot value, although they contain a phrase that does
    weak: list[str] = []  # phrases that suggest a value but do not verify it: "coffee" for a coffee shop
    avoid: list[str] = []  # phrases that no generated text contains, except within a copied value
    never_last: list[str] = []  # a text that ends with one of these words is truncated
    constants: list[str] = []  # phrases whose number is not a slot value: "out of 5"
    words: list[WordGroup] = []  # licensed words, in addition to surface forms and function words
    templates: list[Template] = []
    plans: list[ContentPlan] = []  # if `selects_content`
    ngrams: list[str] = []  # if `selects_content`: the n-grams of the verified training examples; see `ngram_graph`
    # If `selects_content`: each bigram with a copied value, and the MR features that it requires; see `collocations`.
    collocations: dict[str, list[list[str]]] = {}
    ranges: dict[str, str] = {}  # numeric slots that texts write as one range: the lower end -> the upper end
    attested_frames: list[str] = []  # stored for a small English corpus of MRs only; see `frames`
    trigrams: list[str] = []  # training trigrams, stored for a small corpus only; see `fluency`
    novelty: int = 0  # expected number of bigrams in a text that occur in no other training text

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the schema stored in a YAML file or in the JSON file of a bundle."""
        try:
            content = json.loads(path.read_bytes()) if path.suffix == ".json" else read_yaml(path)
        except (json.JSONDecodeError, UnicodeError) as error:
            raise InputError(f"{path} is corrupt or truncated ({error}). Get a new copy of it.") from None
        with add_error_location(str(path)):
            return cls.parse(content or {})

    def to_yaml(self) -> str:
        """Return the schema as YAML, without default values and the large fields that users do not correct."""
        excluded_fields: Any = {
            "templates": True,
            "trigrams": True,
            "attested_frames": True,
            "plans": True,
            "ngrams": True,
            "collocations": True,
            "slots": {"__all__": {"contexts", "contexts_by_act", "private"}},
        }
        content = self.model_dump(exclude_defaults=True, exclude=excluded_fields)
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None, width=116)

    @cached_property
    def digest(self) -> str:
        """The first 8 hexadecimal digits of the SHA-256 hash of the schema."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:8]

    @cached_property
    def slot_names_by_key(self) -> dict[str, str]:
        """The canonical spelling of each slot name, keyed by its normalized form."""
        return {normalize_slot_name(name): name for name in self.slots}

    @property
    def is_free_form(self) -> bool:
        """Whether the corpus is a spreadsheet whose texts are freely written."""
        return self.selects_content and not self.formulaic

    def get_slot(self, name: str) -> Slot:
        """Return the slot `name`, or a slot with default fields if the schema does not have it."""
        return self.slots.get(name, _UNKNOWN_SLOT)

    def extract_slot_values(self, mr: MR) -> list[SlotValue]:
        """Return the distinct slot values of `mr` in canonical spelling, with lists split into items.

        Unknown slots are returned unchanged.
        """
        slot_values = []
        for raw_name, value in mr.pairs:
            name = self.slot_names_by_key.get(normalize_slot_name(raw_name), raw_name)
            slot = self.slots.get(name)
            if slot is None:
                slot_values.append(SlotValue(name, value))
                continue
            for item in split_list_value(value) if slot.is_list else (value,):
                slot_values.append(SlotValue(name, slot.canonicalize_value(item)))
        if self.selects_content:  # neither an empty cell nor the order of the columns has a meaning
            slot_values = sorted(filter(attrgetter("value"), slot_values), key=attrgetter("slot"))
        return list(dict.fromkeys(slot_values))

    def is_copied(self, slot_value: SlotValue) -> bool:
        """Return whether `slot_value` is delexicalized, and so copied from the MR into the text."""
        slot = self.slots.get(slot_value.slot)
        return slot is not None and slot.verbatim and slot_value.value != "" and slot_value.value not in slot.values

    def has_negative_act(self, acts: DialogueActs) -> bool:
        """Return whether any of `acts` is in `negative_acts`."""
        return any(act in self.negative_acts for act, _ in acts)

    def get_surface_forms(self, slot_value: SlotValue) -> tuple[str, ...]:
        """Return the accepted surface forms of a copied value; for an unknown slot, only the value itself."""
        slot = self.slots.get(slot_value.slot)
        return (slot_value.value,) if slot is None else slot.get_surface_forms(slot_value.value)

    def has_known_value_type(self, slot_value: SlotValue) -> bool:
        """Return whether a model can be trusted to generate the context of `slot_value`.

        A copied value qualifies if its value type occurs in the training data. A custom sentence takes precedence if
        it is specific to the shape of a name, or if no training value of the slot was copied.
        """
        slot = self.slots[slot_value.slot]
        if not self.is_copied(slot_value):
            return slot_value.value in slot.values
        if self.selects_content and slot_value.value.lower() in ("yes", "no", "true", "false"):
            return slot_value.value in slot.seen  # not a word for a category
        if self.selects_content and slot.sentence and not slot.frames:  # the model has only its custom sentence
            return True
        if slot.names:
            has_override = isinstance(slot.sentence, dict) and classify_value_shape(slot_value.value) in slot.sentence
        else:
            has_override = bool(slot.sentence and slot.values and not (slot.numeric or self.selects_content))
        return slot.get_value_type(slot_value.value) in slot.frames and not has_override

    def normalize_mr(self, mr: MR) -> tuple[DialogueActs, list[SlotValue]]:
        """Return the sorted dialogue acts and the distinct slot values of `mr`, including unknown ones."""
        act_names_by_key = {act.casefold(): act for act in self.acts}
        acts = tuple(
            (act_names_by_key.get(act.name.casefold(), act.name), tuple(self.extract_slot_values(MR((act,)))))
            for act in sorted(mr.acts, key=lambda act: act.name.casefold())
        )
        return acts, list(dict.fromkeys(slot_value for _, act_slot_values in acts for slot_value in act_slot_values))

    def validate_mr(self, mr: MR) -> tuple[DialogueActs, list[SlotValue]]:
        """Return the result of `normalize_mr`.

        :raises InputError: If an act, a slot or a value is unknown. The message lists the valid choices.
        """
        acts, slot_values = self.normalize_mr(mr)
        self.validate_normalized_mr(acts, slot_values)
        return acts, slot_values

    def validate_normalized_mr(self, acts: DialogueActs, slot_values: Sequence[SlotValue]) -> None:
        """Raise an InputError, which lists the valid choices, if an act, a slot or a value is unknown."""
        for act, _ in acts:
            self._validate_act(act)
        for slot_value in slot_values:
            self._validate_slot_value(slot_value)

    def _validate_act(self, act: str) -> None:
        if act in (self.acts or [""]):
            return
        reason = f"unknown act {quote_value(act)}" if act else "the MR requires a dialogue act"
        if not self.acts:
            raise InputError(f"{reason}. Omit it: the model has no dialogue acts.")
        raise InputError(f"{reason}. The acts are {format_choices(filter(None, self.acts))}.")

    def _validate_slot_value(self, slot_value: SlotValue) -> None:
        name, value = slot_value
        slot = self.slots.get(name)
        if slot is None:
            raise InputError(f"unknown slot {quote_value(name)}. The slots are {format_choices(self.slots)}.")
        if value in slot.values or self.is_copied(slot_value) or not (slot.required or slot.yes_no):
            return
        remedy = (
            "Provide a value or omit the slot" if slot.verbatim else f"Its values are {format_choices(slot.values)}"
        )
        raise InputError(f"cannot realize {quote_value(slot_value)}. {remedy}.")


def split_list_value(value: str) -> list[str]:
    """Return the non-empty items of a list value, or one empty string if it has none."""
    return [item.strip() for item in LIST_SEPARATOR.split(value) if item.strip()] or [""]
