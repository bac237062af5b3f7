# Published scores on the E2E test set, from the cited papers and the challenge report (Dušek, Novikova and Rieser, 2020).
- {system: "TGen, the challenge's baseline", bleu: 0.6593, nist: 8.61, meteor: 0.4483, rouge_l: 0.6850, cider: 2.23, slot_error_rate: 0.0356}
- {system: "Slug2Slug, the challenge's winner", bleu: 0.6619, nist: 8.61, meteor: 0.4454, rouge_l: 0.6772, cider: 2.26, slot_error_rate: 0.0126}
- {system: "Pragmatic reranking (Shen et al., 2019)", bleu: 0.6860, nist: 8.73, meteor: 0.4525, rouge_l: 0.7082, cider: 2.37}
- {system: "GPT-2 Large with LoRA (Hu et al., 2021): pretrained, 774M parameters, pre-tokenised references", bleu: 0.704, nist: 8.89, meteor: 0.468, rouge_l: 0.720, cider: 2.47}
- {system: "e2e-nlg 0.1.0", bleu: 0.681, nist: 8.85, rouge_l: 0.694, cider: 2.34, slot_error_rate: 0.0011}
