# Try a change with: dvc exp run -S train.lr=0.1

data:
  source: e2e # what the fetch stage writes to data/raw: e2e (downloaded) or sample (synthetic)
  train: data/raw/trainset.csv # training set; your own files go in data/own, and then nothing is downloaded
  dev: data/raw/devset.csv # dev set; with your own train file and no dev file of your own, it is held out from train
  test: data/raw/testset_w_refs.csv # test set, which is optional with your own train file and may lack references
  encoding: utf-8 # of your own files
  mr_column: auto # name of the column that contains the MRs
  text_column: auto # name of the column that contains the texts, or a list of names
  ignore_columns: [] # columns to ignore
  slot_columns: [] # spreadsheet columns that are slots, even if no text seems to realize them
  dev_share: auto # fraction of the MRs held out if there is no dev file; auto is 0.1, or up to 0.2 of a small corpus
  split_seed: 0 # selects those MRs

preprocess:
  min_count: auto # rarer words become <unknown>; auto replaces 0.6% of the tokens, and up to 1.7% of a large corpus's
  max_tokens: 250 # a longer text is rejected, never truncated
  noisy_pairs: relabel # a text that disagrees with its MR: keep, drop, or relabel the MR
  augment: true # add examples for unseen values and unseen combinations of slots
  e2e_phrases: true # use the built-in lexicon on a corpus that has E2E's slots

model:
  type: gru # gru, trained from scratch; or pretrained, which writes better English from under 2,000 texts
  pretrained: google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab # Hugging Face name@revision, or a directory
  encoder: mlp # mlp or bigru; this key and the next ones are for gru
  decoder: luong # luong: attention after the RNN; bahdanau: attention feeds it, as in the baseline
  cell: gru # the decoder's RNN: gru or lstm
  layers: 1 # stacked layers of that RNN
  attention_score: additive # additive or dot
  attend_absent: false # attention may cover the slots that the MR lacks, as in the baseline
  summed_positions: 8 # above this many source positions, the mlp encoder's sum is scaled down; 0 for never
  embedding: 64 # embedding size
  hidden: 192 # size of the encoder's output and the RNN's state
  readout: 128 # size of luong's context and output
  attention: 32 # size of the attention layer
  embedding_dropout: 0.0 # on source and target embeddings
  output_dropout: 0.0 # before the output layer

train:
  optimizer: sgd # sgd or adamw
  lr: 4.0 # peak learning rate
  schedule: cosine # after the warmup: cosine or linear decay to zero, or constant
  warmup_steps: 0 # steps in which the learning rate rises linearly to its peak
  momentum: 0.9 # Nesterov momentum of sgd; 0 for plain SGD
  weight_decay: 0.0002 # keeps the model from learning which values co-occur; attention gets a tenth of it
  clip: 0.5 # maximum gradient norm; 0 for no clipping
  epochs: 10 # passes over the training set
  batch_size: 128 # examples in a step, over all threads and workers
  label_smoothing: 0.0 # probability mass of each target that is spread over the vocabulary
  alignment: 0.3 # weight of the loss that draws attention to the value that a word realizes; 0 for none
  average: 0.0 # keep an exponential moving average (EMA) of the weights over this fraction of the steps; 0 for none
  eval_every: auto # epochs between evaluations of dev loss and BLEU; auto evaluates at most 20 times
  select: loss # keep the epoch with the best dev loss or bleu, or the last
  select_from: 0.8 # only epochs after this fraction of the run can be kept
  seed: 1 # for initial weights, shuffling and dropout
  device: auto # auto (cuda if available, else cpu), cpu, cuda or mps
  precision: auto # auto (bf16 on a CPU that supports it), bf16 or float32
  threads: 2 # on a CPU, each computes a shard of the batch
  workers: 1 # above 1, this many processes under torchrun

finetune: # with model.type pretrained, these replace the same keys of train
  optimizer: adamw # sgd or adamw
  lr: 0.003 # peak learning rate, relative to the RMS of each weight matrix
  weight_decay: 0.0 # 0 for none
  clip: 1.0 # maximum gradient norm; 0 for no clipping
  epochs: 2 # passes over the training set
  batch_size: 16 # examples in a step, over all threads and workers

decode:
  strategy: mbr # greedy, beam, sample, or mbr: the beam's candidate with the best expected BLEU
  faithful: true # mbr selects only a verified candidate, and falls back to templates if there is none
  required_slots: [] # for a spreadsheet: optional slots that each text must realize, or all
  max_words: 0 # limit on a text's length, met by omitting optional slots; 0 for no limit
  samples: auto # mbr's pseudo-references; auto is 64, or none if the bundle has an n-gram predictor
  references: 3 # mbr expects to be scored against this many references
  brevity: 0.1 # weight of mbr's brevity penalty
  likelihood: 0.05 # weight of a candidate's log-probability in mbr
  beam_size: 16 # for beam, and for mbr's candidates
  length_penalty: 1.0 # beam ranks by log-probability / length ** this
  temperature: 1.0 # for sample and mbr; above 1 is more random
  top_p: 1.0 # sample from the likeliest tokens that reach this probability
  seed: 0 # for sample and mbr
  max_length: 0 # in tokens; 0 is the length of the longest training text
  batch_size: 1024 # hypotheses in each thread; affects speed only
  threads: 2 # affects speed only

score:
  bleu_order: 4 # BLEU's maximum n-gram order
  cased: false # case-sensitive BLEU
  meteor: false # needs Java and the `meteor` extra
  resamples: 1000 # bootstrap samples for the 95% intervals
  seed: 0 # for the bootstrap

plots:
  attention: # heat maps, which go into Git: MRs, or numbers of dev MRs counted from 1
    - name[The Eagle], eatType[pub], food[French], area[riverside], near[Union Station]
    - name[Juniper], priceRange[cheap], customer rating[5 out of 5], familyFriendly[no]

meta:
  format_version: 3 # of this file
  tuned_for: 45036 # training examples that the values above suit; for another count, train prints suitable ones
