"""End-to-end tests on small product tables. A regular-expression oracle checks the texts for the synthetic tours."""

import random
import re
from datetime import date, timedelta

import pandas as pd
import pytest

from e2e_core import Generator
from e2e_core.data.columns import ColumnSettings
from e2e_core.data.tables.corpus import read_corpus

NUMBER_WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
LEVEL_PHRASES = {"A": ["easy", "gentle"], "B": ["moderate"], "C": ["strenuous", "demanding"]}
EXTRA_PHRASES = {
    "lunch": "lunch",
    "map": "a map",
    "umbrella": "an umbrella",
    "tickets": "entry tickets",
    "helmet": "a helmet",
}
DOG_SENTENCES = {
    "yes": ["Dogs are welcome.", "You can bring your dog."],
    "no": ["Dogs are banned.", "No dogs, sorry."],
}
TOUR_KINDS = ["walk", "boat trip", "e-bike ride", "art crawl"]
OPTIONAL_COLUMNS = ("level", "extras", "dogs")
TRAIN_ROW_COUNT = 144  # the other rows of `tour_rows` are held out

MISMATCHED_ARTICLE_PATTERN = r"\b[Aa] (?!one)[aeio8]|\b[Aa]n [^aeiou8]"
SENTENCES_PATTERN = r"([A-Z][^.]*(\.\d[^.]*)?\. ?)+"
MISSING_COMPLEMENT_PATTERN = r"(?:is|for|goes|lasts|makes|has|off|us|provide|get|and)(?:[.,]| and)"
TEMPLATE_WORD_PATTERN = (
    r"\b(?:This|The|the|It|is|an?|for|and|goes|lasts|makes|has|sets off|Meet us|We provide|You get)\b"
)


def sample_tour(rng, locations, guides, kinds, *, is_test_row):
    """Return a synthetic row. A test row has wider value ranges, and any of its cells but `kind` may be empty."""
    start, finish = rng.sample(locations, 2)
    row = {
        "kind": rng.choice(kinds),
        "guide": rng.choice(guides),
        "start": start,
        "finish": finish,
        "day": str(date(2027, 1, 1) + timedelta(rng.randrange(700))),
        "time": f"{rng.randrange(8, 20):02}:{rng.choice(['00', '15', '30'])}",
        "hours": str(rng.randint(1, 11 if is_test_row else 6)),
        "stops": str(rng.randint(1, 7)),
        "price": sample_price(rng, 3090 if is_test_row else 90),
        "level": rng.choice("ABC"),
        "extras": ", ".join(rng.sample(list(EXTRA_PHRASES), rng.randint(1, 5 if is_test_row else 3))),
        "dogs": rng.choice(["yes", "no"]),
    }
    empty_probabilities = dict.fromkeys(row, 0.15 if is_test_row else 0)
    empty_probabilities |= dict.fromkeys(OPTIONAL_COLUMNS, 0.3) | {"kind": 0}
    return {column: "" if rng.random() < empty_probabilities[column] else cell for column, cell in row.items()}


def sample_price(rng, max_price):
    if rng.random() < 0.1:
        return "0"
    return str(rng.randrange(8, max_price) + rng.choice([0, 0.5])).removesuffix(".0")


def sample_test_tours(row_count):
    rng = random.Random(1)
    locations = ["Old Mill", "Königsplatz", "Pier 9", "The Arsenal", "East Gate", "Swan Lake"]
    guides = ["Ines", "Otto Berg", "May"]
    kinds = [*TOUR_KINDS, "hike"]
    return pd.DataFrame(sample_tour(rng, locations, guides, kinds, is_test_row=True) for _ in range(row_count))


def format_surface_forms(row):
    """Return the surface forms of the day, the time and the price."""
    day = date.fromisoformat(row["day"] or "2000-01-01")
    hour, minutes = (row["time"] or "0:0").split(":")
    meridiem = "pm" if int(hour) >= 12 else "am"
    price = float(row["price"] or 0)
    return (
        f"{day.day} {day:%B %Y}",
        f"{int(hour) % 12 or 12}:{minutes} {meridiem}",
        f"€{price:,.2f}".removesuffix(".00"),
    )


def inflect_noun(noun, count):
    return noun if count == "1" else f"{noun}s"


def generate_reference(rng, row):
    """Return a random reference text for a row whose required cells are not empty."""
    day, time, price = format_surface_forms(row)
    hours = NUMBER_WORDS[int(row["hours"])]
    stops = f"{row['stops']} {inflect_noun('stop', row['stops'])}"
    duration = f"lasts {hours} {inflect_noun('hour', row['hours'])}"
    cost = "is free" if row["price"] == "0" else f"costs {price}"
    route = f"from {row['start']} to {row['finish']}"
    kind, guide = row["kind"], row["guide"]
    sentences = rng.choice(
        [
            [f"This {kind} {route} is led by {guide}.", f"It {duration}, makes {stops} and {cost}."],
            [f"Join {guide} for a {hours}-hour {kind} {route}.", f"It makes {stops} and {cost}."],
            [f"The {kind} with {guide} goes {route} and {duration}.", f"It {cost}.", f"It makes {stops}."],
        ]
    )
    sentences.append(rng.choice([f"It sets off at {time} on {day}.", f"Meet us on {day} at {time}."]))
    if row["level"]:
        template = rng.choice(["The pace is {}.", "The going is {}."])
        sentences.append(template.format(rng.choice(LEVEL_PHRASES[row["level"]])))
    if row["extras"]:
        *leading_items, last_item = (EXTRA_PHRASES[item] for item in row["extras"].split(", "))
        extras = f"{', '.join(leading_items)} and {last_item}" if leading_items else last_item
        sentences.append(f"{rng.choice(['We provide', 'You get'])} {extras}.")
    if row["dogs"]:
        sentences.append(rng.choice(DOG_SENTENCES[row["dogs"]]))
    return " ".join(sentences)


def build_count_pattern(count, noun):
    number = f"(?:{count}|{NUMBER_WORDS[int(count or 0)]})"
    return rf"{number} {inflect_noun(noun, count)}\b|{number}-{noun}|number of {noun}s is {number}"


def build_value_patterns(row):
    """Return a pattern for each value of `row`. It matches the value in its semantic role, with number agreement."""
    day, time, price = map(re.escape, format_surface_forms(row))
    patterns = {
        "kind": row["kind"],
        "guide": f"(?:led by|Join|with|guide is) {row['guide']}",
        "start": f"(?:from|start is) {row['start']}",
        "finish": f"(?:to|finish is) {row['finish']}",
        "day": f"(?:on|day is) {day}",
        "time": f"(?:at|time is) {time}",
        "hours": build_count_pattern(row["hours"], "hour"),
        "stops": build_count_pattern(row["stops"], "stop"),
        "price": "is free" if row["price"] == "0" else rf"costs {price}(?!\.?\d)",
        "level": f"(?:pace|going) is (?:{'|'.join(LEVEL_PHRASES.get(row['level'], []))})",
        "dogs": "|".join(DOG_SENTENCES.get(row["dogs"], [])),
    }
    extra_patterns = [EXTRA_PHRASES[item] for item in row["extras"].split(", ") if item]
    return [pattern for column, pattern in patterns.items() if row[column]] + extra_patterns


def is_correct_text(row, text):
    """Return whether `text` is well formed, realizes each value exactly once, and otherwise has only template words."""
    if re.search(MISMATCHED_ARTICLE_PATTERN, text) or not re.fullmatch(SENTENCES_PATTERN, text):
        return False
    for pattern in build_value_patterns(row):
        text, match_count = re.subn(pattern, "_", text)
        if match_count != 1:
            return False
    unexpected_text = re.sub(rf"{TEMPLATE_WORD_PATTERN}|[_., ]", "", text)
    return not unexpected_text and not re.search(MISSING_COMPLEMENT_PATTERN, text)


@pytest.fixture(scope="module")
def tour_rows(tmp_path_factory):
    """Return 160 synthetic rows, read from a CSV file."""
    rng = random.Random(0)
    locations = [
        f"{modifier} {noun}"
        for modifier in ("North", "Old", "Castle", "Market")
        for noun in ("Gate", "Quay", "Bridge", "Mill")
    ]
    guides = ["Ada", "Bruno", "Chloe", "Dev", "Elif", "Femi", "Greta", "Hugo"]
    rows = [sample_tour(rng, locations, guides, TOUR_KINDS, is_test_row=False) for _ in range(160)]
    records = [{"code": f"T{index}", **row, "blurb": generate_reference(rng, row)} for index, row in enumerate(rows)]
    path = tmp_path_factory.mktemp("tours") / "tours.csv"
    pd.DataFrame(records).to_csv(path, index=False)
    return read_corpus(path).rows


@pytest.fixture(scope="module")
def tour_generator(train_bundle, tour_rows):
    columns = ColumnSettings(slot_columns=list(sample_test_tours(1).columns))
    return Generator(train_bundle(tour_rows[:TRAIN_ROW_COUNT], epochs=60, columns=columns))


def test_oracle_accepts_references_and_rejects_mismatched_texts():
    rng = random.Random(0)
    rows = [row for _, row in sample_test_tours(60).iterrows() if all(row.drop(list(OPTIONAL_COLUMNS)))]
    texts = [
        generate_reference(rng, row).replace("a eight", "an eight").replace("a eleven", "an eleven") for row in rows
    ]
    assert len(rows) > 1
    assert all(map(is_correct_text, rows, texts))
    assert not any(map(is_correct_text, rows[1:], texts))
    assert not any(is_correct_text(row, text.replace(" from ", " to ")) for row, text in zip(rows, texts))


@pytest.mark.slow
def test_generator_produces_correct_verified_texts_for_unseen_tours(tour_generator):
    table = sample_test_tours(200)
    texts = tour_generator.generate(table)
    verified_pairs = [(row, text) for (_, row), text in zip(table.iterrows(), texts) if text.faithful]
    false_positives = [(text.mr, text) for row, text in verified_pairs if not is_correct_text(row, text)]
    assert len(false_positives) <= 2, false_positives
    assert len(verified_pairs) - len(false_positives) >= 190


@pytest.mark.slow
def test_verifier_rejects_mutated_tours(tour_generator, tour_rows, measure_mutant_survival_rate):
    assert measure_mutant_survival_rate(tour_generator.verifier, tour_rows[TRAIN_ROW_COUNT:]) <= 0.01


def test_generator_handles_unseen_slot_combinations(fixtures_directory, train_bundle):
    corpus = read_corpus(fixtures_directory / "catalogues/trains_train.csv")
    generator = Generator(train_bundle(corpus.rows, epochs=5, columns=corpus.roles.to_settings()))
    texts = generator.generate(pd.read_csv(fixtures_directory / "catalogues/trains_new.csv"))
    assert all(text.faithful for text in texts)
    assert texts[1:3] == ["This is the train to Bath from York.", "This is the train from York. Bikes are not allowed."]

    template_text = generator.compose({"origin": "Ayr", "destination": "Rye", "changes": 1, "price": 1})
    assert template_text == "The train from Ayr to Rye has 1 change and costs 1 pound."
    assert template_text.method == "composed"


def test_generator_copies_and_verifies_numbers_and_lists(fixtures_directory, train_bundle):
    corpus = read_corpus(fixtures_directory / "catalogues/flats_train.csv")
    generator = Generator(train_bundle(corpus.rows, epochs=5, columns=corpus.roles.to_settings()))
    table = pd.read_csv(fixtures_directory / "catalogues/flats_new.csv")
    for (_, row), text in zip(table.iterrows(), generator.generate(table)):
        assert text.faithful
        assert re.findall(r"£[\d,]*\d", text) == [f"£{row.rent:,}"]
        assert row.street in text

    verification = generator.check("rent[925], pets[no]", "Pets are allowed. The rent is £1,375 a month.")
    assert sorted(map(str, verification.faults)) == ["missing rent[925]", "wrong pets[no]"]
    verification = generator.check("features[gym, lift]", "It comes with a gym, a lift and a gym.")
    assert list(map(str, verification.faults)) == ["repeated features[gym]"]

    text = generator.generate({"type": "studio", "features": "gym, sauna, parking, lift, garden, attic, balcony"})
    assert not text.faults
    assert "a gym, a sauna, parking, a lift" in text
    assert "an attic and a balcony" in text
