"""Table input and output. This package does not import torch.

`reader` parses a source into records, `header` detects the column names, `column_roles` assigns a role to each column,
and `corpus` and `mr_table` convert the records to MRs and texts.
"""
