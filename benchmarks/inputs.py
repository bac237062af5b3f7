"""Synthetic input MRs for the benchmarks."""

import itertools
import random

from e2e_core.data.mr import MR

# Numbers of MRs that the API and the commands are measured on. 630 is the size of the E2E test set.
MR_COUNTS = (1, 630, 20_000)
# Minimum number of slots in an MR, in addition to its subject.
MIN_OTHER_SLOT_COUNT = 2
# Measurements on more MRs than this are not repeated.
MAX_REPEATED_MR_COUNT = 1000


def sample_distinct_mrs(schema, mr_count):
    """Return `mr_count` random MRs that are distinct after delexicalization, so that each needs a separate search."""
    subject_slot, *other_slots = schema.slots
    # None stands for an absent slot. A slot whose values are copied has one value.
    value_choices = [[None, *(slot.values or slot.seen[:1])] for slot in map(schema.slots.get, other_slots)]
    combinations = [
        values for values in itertools.product(*value_choices) if sum(map(bool, values)) >= MIN_OTHER_SLOT_COUNT
    ]
    mrs = []
    for index, values in enumerate(random.Random(1).sample(combinations, mr_count)):
        pairs = [(slot, value) for slot, value in zip(other_slots, values) if value]
        mrs.append(MR.from_pairs([(subject_slot, f"Place {index}"), *pairs]))
    return mrs
