"""Excel's number formats (ECMA-376, part 1, 18.8.31), which turn a cell's stored value into its displayed text."""
