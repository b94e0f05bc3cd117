# The paper's Table 2 and Figure 3, on its 282/71 split of dataset A.
title: Predictors
study: predictors
variants:
  paper rf: {model: rf, paper_features: true}
  paper svr: {model: svr, paper_features: true}
  rf: {model: rf}
  svr: {model: svr}
  ensemble: {model: ensemble}
  # Stand-ins for the paper's polyBERT and GPT-3.5. Remove the encoder's base_model to use polyBERT.
  encoder: {model: encoder, base_model: sentence-transformers/all-MiniLM-L6-v2}
  llm: {model: llm}
