# Long rows, left unmasked, for `prep.load` or `python -m prep.bigbird` to mask afresh each epoch.
#
#   prep build --config tokens_4096 'my_text/*.txt' --out my_dataset

inputs:
  - data/data_*.txt
out: out/tokens_4096
format: tokens
max_encoder_length: 4096  # 600 predictions a row follow from this.
packing: best_fit         # A document that fits in a row is never cut.
