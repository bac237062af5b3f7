# A stage's deps are its script, its input files and the modules that it imports; a test compares them with the code.
stages:
  check:
    cmd: python -m stages.check
    deps: [stages/check.py, e2e_core]
    params:
      - params.yaml:
    outs: [data/params.checked, data/params.optional]

  fetch:
    cmd: python -m stages.fetch
    deps: [
      stages/fetch.py, data/params.checked,
      e2e_core/errors.py, e2e_core/files.py, e2e_core/paths.py, e2e_core/retries.py, e2e_core/settings.py,
      e2e_core/data/sample.yaml, e2e_core/data/columns.py, e2e_core/data/download.py, e2e_core/data/mr.py,
      e2e_core/data/raw_files.py, e2e_core/data/sample.py, e2e_core/data/settings.py, e2e_core/data/snapshot.py]
    params: [data.source, data.train]
    outs:
      # With these flags DVC never deletes or overwrites a file, which might be one that the user has saved here.
      - data/raw/trainset.csv: {cache: false, persist: true}
      - data/raw/devset.csv: {cache: false, persist: true}
      - data/raw/testset.csv: {cache: false, persist: true}
      - data/raw/testset_w_refs.csv: {cache: false, persist: true}

  preprocess:
    cmd: python -m stages.preprocess
    deps: [
      stages/preprocess.py, "${data.train}", "${data.dev}", "${data.test}", data/corrections.yaml, data/params.checked,
      e2e_core/preprocessing, e2e_core/errors.py, e2e_core/files.py, e2e_core/parallel.py, e2e_core/settings.py,
      e2e_core/data/cells.py, e2e_core/data/columns.py, e2e_core/data/examples.py, e2e_core/data/missing_values.py,
      e2e_core/data/mr.py, e2e_core/data/mr_parser.py, e2e_core/data/quantities.py, e2e_core/data/rows.py,
      e2e_core/data/settings.py, e2e_core/data/spans.py, e2e_core/data/tokens.py, e2e_core/data/triples.py,
      e2e_core/data/tables/number_formats, e2e_core/data/tables/column_names.py, e2e_core/data/tables/column_roles.py,
      e2e_core/data/tables/corpus.py, e2e_core/data/tables/delimited.py, e2e_core/data/tables/formatted_cell.py,
      e2e_core/data/tables/header.py, e2e_core/data/tables/number_columns.py, e2e_core/data/tables/objects.py,
      e2e_core/data/tables/reader.py, e2e_core/data/tables/row_kinds.py, e2e_core/data/tables/sheet_grid.py,
      e2e_core/data/tables/slot_column_detection.py, e2e_core/data/tables/table.py, e2e_core/data/tables/workbook.py,
      e2e_core/data/tables/xlsx.py,
      e2e_core/slots/english.yaml, e2e_core/slots/aligner.py, e2e_core/slots/collocations.py,
      e2e_core/slots/content_selection.py, e2e_core/slots/context_classifier.py, e2e_core/slots/delexicalization.py,
      e2e_core/slots/english.py, e2e_core/slots/features.py, e2e_core/slots/fluency.py, e2e_core/slots/formats.py,
      e2e_core/slots/frames.py, e2e_core/slots/ngram_graph.py, e2e_core/slots/phrases.py, e2e_core/slots/redaction.py,
      e2e_core/slots/relexicalization.py, e2e_core/slots/results.py, e2e_core/slots/roles.py, e2e_core/slots/schema.py,
      e2e_core/slots/sentence_masking.py, e2e_core/slots/slot_templates.py, e2e_core/slots/template_generator.py,
      e2e_core/slots/verifier.py, e2e_core/slots/well_formedness.py]
    params: [data, preprocess]
    outs: [data/prepared/training, data/prepared/schema.yaml, data/prepared/dev.jsonl, data/prepared/test.jsonl]
    metrics:
      - metrics/corpus.json: {cache: false}

  train:
    cmd: python -m stages.train
    deps: [
      stages/train.py, data/prepared/training, data/prepared/dev.jsonl, data/params.optional,
      e2e_core/training, e2e_core/errors.py, e2e_core/files.py, e2e_core/parallel.py, e2e_core/paths.py,
      e2e_core/retries.py, e2e_core/settings.py,
      e2e_core/data/cells.py, e2e_core/data/columns.py, e2e_core/data/examples.py, e2e_core/data/mr.py,
      e2e_core/data/mr_parser.py, e2e_core/data/ngrams.py, e2e_core/data/rows.py, e2e_core/data/spans.py,
      e2e_core/data/tokens.py, e2e_core/data/triples.py,
      e2e_core/decoding/greedy_search.py, e2e_core/decoding/hypotheses.py, e2e_core/decoding/requests.py,
      e2e_core/models/gru, e2e_core/models/base.py, e2e_core/models/bundle.py, e2e_core/models/devices.py,
      e2e_core/models/kernels.py, e2e_core/models/migrations.py, e2e_core/models/ngram_predictor.py,
      e2e_core/models/settings.py, e2e_core/models/threads.py, e2e_core/models/vocabulary.py,
      e2e_core/models/pretrained/attention.py, e2e_core/models/pretrained/download.py,
      e2e_core/models/pretrained/network.py, e2e_core/models/pretrained/prompt.py,
      e2e_core/models/pretrained/transformer.py,
      e2e_core/scoring/bleu.py, e2e_core/scoring/overlap.py, e2e_core/scoring/tokenizers.py,
      e2e_core/slots/english.yaml, e2e_core/slots/content_selection.py, e2e_core/slots/delexicalization.py,
      e2e_core/slots/english.py, e2e_core/slots/formats.py, e2e_core/slots/phrases.py, e2e_core/slots/redaction.py,
      e2e_core/slots/relexicalization.py, e2e_core/slots/results.py, e2e_core/slots/schema.py,
      e2e_core/slots/slot_templates.py]
    params: [model, train] # and finetune, through data/params.optional, since a params file may lack that section
    outs: [data/model, data/history.csv] # all cached, so that earlier params restore from the run cache

  evaluate:
    cmd: python -m stages.evaluate
    deps: [
      stages/evaluate.py, data/model, data/history.csv, data/prepared/dev.jsonl,
      e2e_core/decoding, e2e_core/default_model.py, e2e_core/errors.py, e2e_core/evaluation.py, e2e_core/files.py,
      e2e_core/generator.py, e2e_core/mr_table.py, e2e_core/parallel.py, e2e_core/paths.py, e2e_core/retries.py,
      e2e_core/settings.py, e2e_core/text.py, e2e_core/version.py,
      e2e_core/data/attention_map.py, e2e_core/data/cells.py, e2e_core/data/columns.py, e2e_core/data/examples.py,
      e2e_core/data/missing_values.py, e2e_core/data/mr.py, e2e_core/data/mr_parser.py, e2e_core/data/ngrams.py,
      e2e_core/data/quantities.py, e2e_core/data/rows.py, e2e_core/data/settings.py, e2e_core/data/spans.py,
      e2e_core/data/tokens.py, e2e_core/data/triples.py,
      e2e_core/data/tables/number_formats, e2e_core/data/tables/column_names.py, e2e_core/data/tables/column_roles.py,
      e2e_core/data/tables/corpus.py, e2e_core/data/tables/delimited.py, e2e_core/data/tables/formatted_cell.py,
      e2e_core/data/tables/header.py, e2e_core/data/tables/number_columns.py, e2e_core/data/tables/objects.py,
      e2e_core/data/tables/reader.py, e2e_core/data/tables/row_kinds.py, e2e_core/data/tables/sheet_grid.py,
      e2e_core/data/tables/slot_column_detection.py, e2e_core/data/tables/table.py, e2e_core/data/tables/workbook.py,
      e2e_core/data/tables/xlsx.py,
      e2e_core/models/gru, e2e_core/models/base.py, e2e_core/models/bundle.py, e2e_core/models/devices.py,
      e2e_core/models/kernels.py, e2e_core/models/migrations.py, e2e_core/models/ngram_predictor.py,
      e2e_core/models/settings.py, e2e_core/models/threads.py, e2e_core/models/vocabulary.py,
      e2e_core/models/pretrained/attention.py, e2e_core/models/pretrained/download.py,
      e2e_core/models/pretrained/network.py, e2e_core/models/pretrained/prompt.py,
      e2e_core/models/pretrained/transformer.py,
      e2e_core/reporting/examples.py, e2e_core/reporting/figures.py, e2e_core/reporting/fonts.py,
      e2e_core/reporting/redaction.py, e2e_core/reporting/settings.py,
      e2e_core/scoring/bleu.py, e2e_core/scoring/bleu_pooled.py, e2e_core/scoring/bootstrap.py,
      e2e_core/scoring/chrf.py, e2e_core/scoring/cider.py, e2e_core/scoring/corpus.py, e2e_core/scoring/distinct_2.py,
      e2e_core/scoring/fallback_rate.py, e2e_core/scoring/mean_length.py, e2e_core/scoring/meteor.py,
      e2e_core/scoring/nist.py, e2e_core/scoring/overlap.py, e2e_core/scoring/registry.py, e2e_core/scoring/rouge_l.py,
      e2e_core/scoring/scorer.py, e2e_core/scoring/settings.py, e2e_core/scoring/slot_error_rate.py,
      e2e_core/scoring/tokenizers.py, e2e_core/scoring/unverified_rate.py,
      e2e_core/slots/english.yaml, e2e_core/slots/aligner.py, e2e_core/slots/collocations.py,
      e2e_core/slots/content_selection.py, e2e_core/slots/context_classifier.py, e2e_core/slots/delexicalization.py,
      e2e_core/slots/english.py, e2e_core/slots/features.py, e2e_core/slots/fluency.py, e2e_core/slots/formats.py,
      e2e_core/slots/frames.py, e2e_core/slots/input_values.py, e2e_core/slots/migrations.py,
      e2e_core/slots/ngram_graph.py, e2e_core/slots/phrases.py, e2e_core/slots/relexicalization.py,
      e2e_core/slots/results.py, e2e_core/slots/roles.py, e2e_core/slots/schema.py, e2e_core/slots/sentence_masking.py,
      e2e_core/slots/slot_templates.py, e2e_core/slots/template_generator.py, e2e_core/slots/verifier.py,
      e2e_core/slots/well_formedness.py]
    params: [data.source, data.train, decode, score, plots]
    outs:
      - data/predictions/dev.tsv
      - data/predictions/dev.jsonl
      - data/predictions/attention/dev.jsonl
      - metrics/details/dev.json: {cache: false}
      - plots/train.csv: {cache: false}
      - plots/dev.csv: {cache: false}
      - plots/attention.csv: {cache: false}
      - plots/loss.png: {cache: false}
      - plots/bleu.png: {cache: false}
      - plots/lr.png: {cache: false}
      - plots/attention: {cache: false}
    metrics:
      - metrics/dev.json: {cache: false}

  predict:
    cmd: python -m stages.predict
    deps: [
      stages/predict.py, data/model, data/prepared/test.jsonl, "${data.test}",
      e2e_core/decoding, e2e_core/default_model.py, e2e_core/errors.py, e2e_core/evaluation.py, e2e_core/files.py,
      e2e_core/generator.py, e2e_core/mr_table.py, e2e_core/output_writers.py, e2e_core/parallel.py, e2e_core/paths.py,
      e2e_core/prediction_table.py, e2e_core/retries.py, e2e_core/settings.py, e2e_core/text.py, e2e_core/version.py,
      e2e_core/data/tables, e2e_core/data/attention_map.py, e2e_core/data/cells.py, e2e_core/data/columns.py,
      e2e_core/data/examples.py, e2e_core/data/missing_values.py, e2e_core/data/mr.py, e2e_core/data/mr_parser.py,
      e2e_core/data/ngrams.py, e2e_core/data/quantities.py, e2e_core/data/rows.py, e2e_core/data/settings.py,
      e2e_core/data/spans.py, e2e_core/data/tokens.py, e2e_core/data/triples.py,
      e2e_core/models/gru, e2e_core/models/base.py, e2e_core/models/bundle.py, e2e_core/models/devices.py,
      e2e_core/models/kernels.py, e2e_core/models/migrations.py, e2e_core/models/ngram_predictor.py,
      e2e_core/models/settings.py, e2e_core/models/threads.py, e2e_core/models/vocabulary.py,
      e2e_core/models/pretrained/attention.py, e2e_core/models/pretrained/download.py,
      e2e_core/models/pretrained/network.py, e2e_core/models/pretrained/prompt.py,
      e2e_core/models/pretrained/transformer.py,
      e2e_core/scoring/bleu.py, e2e_core/scoring/bleu_pooled.py, e2e_core/scoring/bootstrap.py,
      e2e_core/scoring/chrf.py, e2e_core/scoring/cider.py, e2e_core/scoring/corpus.py, e2e_core/scoring/distinct_2.py,
      e2e_core/scoring/fallback_rate.py, e2e_core/scoring/mean_length.py, e2e_core/scoring/meteor.py,
      e2e_core/scoring/nist.py, e2e_core/scoring/overlap.py, e2e_core/scoring/registry.py, e2e_core/scoring/rouge_l.py,
      e2e_core/scoring/scorer.py, e2e_core/scoring/settings.py, e2e_core/scoring/slot_error_rate.py,
      e2e_core/scoring/tokenizers.py, e2e_core/scoring/unverified_rate.py,
      e2e_core/slots/english.yaml, e2e_core/slots/aligner.py, e2e_core/slots/collocations.py,
      e2e_core/slots/content_selection.py, e2e_core/slots/context_classifier.py, e2e_core/slots/delexicalization.py,
      e2e_core/slots/english.py, e2e_core/slots/features.py, e2e_core/slots/fluency.py, e2e_core/slots/formats.py,
      e2e_core/slots/frames.py, e2e_core/slots/input_values.py, e2e_core/slots/migrations.py,
      e2e_core/slots/ngram_graph.py, e2e_core/slots/phrases.py, e2e_core/slots/relexicalization.py,
      e2e_core/slots/results.py, e2e_core/slots/roles.py, e2e_core/slots/schema.py, e2e_core/slots/sentence_masking.py,
      e2e_core/slots/slot_templates.py, e2e_core/slots/template_generator.py, e2e_core/slots/verifier.py,
      e2e_core/slots/well_formedness.py]
    params: [data, decode, score]
    outs:
      - data/predictions/test.csv
      - data/predictions/test.tsv
      - data/predictions/test.jsonl
      - data/predictions/attention/test.jsonl
      - metrics/details/test.json: {cache: false}
      - metrics/test.json: {cache: false} # not under `metrics`, so that experiments are compared on dev alone

  report:
    cmd: python -m stages.report
    deps: [
      stages/report.py, data/model/config.json, data/predictions/dev.jsonl, data/predictions/test.jsonl,
      data/predictions/attention/dev.jsonl, data/predictions/attention/test.jsonl, metrics/dev.json,
      metrics/test.json, metrics/details/dev.json, metrics/details/test.json, plots/loss.png, plots/bleu.png,
      plots/lr.png, plots/attention,
      e2e_core/errors.py, e2e_core/files.py, e2e_core/settings.py, e2e_core/text.py,
      e2e_core/data/cells.py, e2e_core/data/columns.py, e2e_core/data/mr.py, e2e_core/data/mr_parser.py,
      e2e_core/data/settings.py, e2e_core/data/spans.py, e2e_core/data/tokens.py, e2e_core/data/triples.py,
      e2e_core/project/git.py,
      e2e_core/reporting/published.yaml, e2e_core/reporting/templates, e2e_core/reporting/outputs.py,
      e2e_core/reporting/page.py, e2e_core/reporting/proofreading.py,
      e2e_core/scoring/registry.py,
      e2e_core/slots/english.yaml, e2e_core/slots/english.py, e2e_core/slots/formats.py, e2e_core/slots/results.py,
      e2e_core/slots/schema.py]
    params: [data.source, data.train]
    outs: [data/report.html]

plots:
  - Loss:
      x: epoch
      y: {plots/train.csv: train_loss, plots/dev.csv: dev_loss}
      x_label: Epoch
      y_label: Loss per token
  - Dev BLEU:
      x: epoch
      y: {plots/dev.csv: dev_bleu}
      x_label: Epoch
      y_label: BLEU of greedy decoding
  - Learning rate:
      x: epoch
      y: {plots/train.csv: lr}
      x_label: Epoch
      y_label: Learning rate
  - Attention:
      template: e2e_core/reporting/heat_map.json
      x: slot
      y: {plots/attention.csv: word}
      x_label: MR value
      y_label: Generated word
  - plots/attention
