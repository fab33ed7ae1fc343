# Raw text, cut to fit a row, for BigBird's own loader and masker (`--data_dir tfds://my_text`).
# BigBird looks for it only under <output_dir>/tfds/NAME/VERSION, so it is built there.
#
#   prep build --config text 'my_text/*.txt'

inputs:
  - data/data_*.txt
out: model/tfds/my_text/1.0.0
format: text
