# Your corrections to the schema that the preprocess stage infers and writes to data/prepared/schema.yaml.
# A key given here takes the place of the inferred one. This file is in Git. For example:
#
# slots:
#   rating:
#     values:
#       poor: [poor, (did|do) not (like|enjoy), disappointing]
#   developer:
#     sentence: It was made by {value}.
