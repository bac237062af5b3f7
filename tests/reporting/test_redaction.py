import numpy as np

from e2e_core.data.attention_map import AttentionMap
from e2e_core.reporting.redaction import redact_attention_map


def test_redact_attention_map_keeps_only_slot_names_and_function_words():
    attention_map = AttentionMap(
        mr="praise(grade[A], supplier[Osprey Sound])",
        slots=["grade[A]", "supplier[Osprey Sound]", "praise()"],
        words=["A", "is", "from", "Osprey Sound", "Cardiff", "."],
        weights=np.full((6, 3), 1 / 3, np.float32),
        aligned_slot_indices=[0, None, None, 1, None, None],
    )
    redacted = redact_attention_map(attention_map)
    assert redacted.slots == ["grade", "supplier", "(act)"]
    assert redacted.words == ["<grade>", "is", "from", "<supplier>", "…", "."]
    assert "Osprey" not in redacted.mr
