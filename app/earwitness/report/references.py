"""The works that the methods cite."""

# How each is cited in a sentence, and then in full.
WORKS = {
    "Cohen, 1960": "Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and "
    "Psychological Measurement, 20(1), 37-46. doi:10.1177/001316446002000104",
    "Dawid and Skene, 1979": "Dawid, A. P., and Skene, A. M. (1979). Maximum likelihood estimation of "
    "observer error-rates using the EM algorithm. Journal of the Royal Statistical Society, Series C, 28(1), "
    "20-28. doi:10.2307/2346806",
    "Fleiss, 1971": "Fleiss, J. L. (1971). Measuring nominal scale agreement among many raters. "
    "Psychological Bulletin, 76(5), 378-382. doi:10.1037/h0031619",
    "Gwet, 2008": "Gwet, K. L. (2008). Computing inter-rater reliability and its variance in the presence of "
    "high agreement. British Journal of Mathematical and Statistical Psychology, 61(1), 29-48. "
    "doi:10.1348/000711006X126600",
    "Gwet, 2014": "Gwet, K. L. (2014). Handbook of inter-rater reliability (4th ed.). Advanced Analytics.",
    "Hovy et al., 2013": "Hovy, D., Berg-Kirkpatrick, T., Vaswani, A., and Hovy, E. (2013). Learning whom to "
    "trust with MACE. Proceedings of NAACL-HLT 2013, 1120-1130.",
    "Kahl et al., 2021": "Kahl, S., Wood, C. M., Eibl, M., and Klinck, H. (2021). BirdNET: A deep learning "
    "solution for avian diversity monitoring. Ecological Informatics, 61, 101236. "
    "doi:10.1016/j.ecoinf.2021.101236",
    "Koutini et al., 2022": "Koutini, K., Schlüter, J., Eghbal-zadeh, H., and Widmer, G. (2022). Efficient "
    "training of audio transformers with patchout. Proceedings of Interspeech 2022, 2753-2757. "
    "doi:10.21437/Interspeech.2022-227",
    "Krippendorff, 2004": "Krippendorff, K. (2004). Content analysis: An introduction to its methodology "
    "(2nd ed.). Sage.",
    "Martín-Morató et al., 2023": "Martín-Morató, I., Ahokas, P., and Mesaros, A. (2023). Aggregate or "
    "separate: Learning from multi-annotator noisy labels for best classification performance. Proceedings "
    "of the DCASE 2023 Workshop.",
    "Radford et al., 2023": "Radford, A., Kim, J. W., Xu, T., Brockman, G., McLeavey, C., and Sutskever, I. "
    "(2023). Robust speech recognition via large-scale weak supervision. Proceedings of ICML 2023, PMLR 202, "
    "28492-28518.",
    "Rodrigues and Pereira, 2018": "Rodrigues, F., and Pereira, F. C. (2018). Deep learning from crowds. "
    "Proceedings of the AAAI Conference on Artificial Intelligence, 32(1). doi:10.1609/aaai.v32i1.11506",
}


def cited_in(text: str) -> list[str]:
    return [full for short, full in WORKS.items() if short in text]
