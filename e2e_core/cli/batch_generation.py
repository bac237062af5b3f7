"""Text generation for the records of an input table, in chunks."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from e2e_core.data.mr import MR
from e2e_core.data.tables.table import Record
from e2e_core.errors import InputError
from e2e_core.mr_table import MRTable, iter_available_batches
from e2e_core.text import Text

if TYPE_CHECKING:
    from e2e_core.generator import Generator

# Maximum number of records that are read before their texts are generated.
CHUNK_SIZE = 8192


def generate_for_records(
    generator: "Generator", mr_table: MRTable, text_count: int, decode_options: dict[str, object], *, is_streaming: bool
) -> Iterator[tuple[Record, list[Text]]]:
    """Yield each record of `mr_table` with its texts. A record with an invalid MR has a single refusal as its text.

    :param text_count: Maximum number of distinct texts per MR.
    :param decode_options: Keys and values of the `decode` section of params.yaml.
    :param is_streaming: Process the available records without waiting for a full chunk. Use this for a pipe, whose
        writer may block until it has read the text for its previous record.
    """
    # Validate the options, including those that `mr_table.decode_options` overrides.
    next(generator.stream([], text_count, **decode_options), None)
    records = iter(mr_table)
    chunks = iter_available_batches(records, CHUNK_SIZE) if is_streaming else _iter_chunks(records)
    for chunk in chunks:
        parse_results = [_parse_mr_or_refuse(mr_table, record) for record in chunk]
        mrs = [result for result in parse_results if isinstance(result, MR)]
        text_lists = generator.stream(mrs, text_count, **decode_options | mr_table.decode_options)
        for record, result in zip(chunk, parse_results):
            texts = next(text_lists) if isinstance(result, MR) else [result]
            yield record, texts


def _iter_chunks(records: Iterator[Record]) -> Iterator[list[Record]]:
    while chunk := list(islice(records, CHUNK_SIZE)):
        yield chunk


def _parse_mr_or_refuse(mr_table: MRTable, record: Record) -> MR | Text:
    try:
        return mr_table.parse_mr(record)
    except InputError as error:
        return Text.create_refusal(None, str(error))
