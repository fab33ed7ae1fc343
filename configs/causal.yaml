# Dense rows for a causal model. Name its tokenizer, or have one trained:
#
#   prep build --config causal 'my_text/*.txt' --tokenizer HuggingFaceTB/SmolLM2-135M

inputs:
  - data/data_*.txt
out: out/causal
objective: causal
max_encoder_length: 2048
substitute_newline: ""  # The model should learn where lines end.
