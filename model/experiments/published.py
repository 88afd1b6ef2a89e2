"""The accuracies in Zhuang's thesis. They are from other data, and do not compare with ours."""

# Conventional unseen and seen; then, where given, generalised unseen, seen and overall.
PUBLISHED: dict[str, dict[str, tuple[float, ...]]] = {
    "Twitter-COVID19": {
        "bert": (0.72, 64.26, 0.72, 64.26, 42.29),
        "bert-m": (15.11, 41.14, 5.04, 35.35, 24.87),
        "tmn": (17.99, 66.54, 9.35, 59.70, 42.29),
        "zs-gcn": (22.97, 67.18, 12.95, 61.36, 44.62),
        "zstc-e": (18.88, 39.40, 17.60, 33.04, 27.70),
        "cgmn": (25.90, 68.44, 18.55, 59.31, 45.22),
        "cgmn/no-uace": (26.62, 64.25),
        "cgmn/no-gat": (11.51, 68.82),
        "cgmn/no-gcn": (14.39, 58.94),
        "cgmn/no-zsc": (0.72, 62.74),
    },
    "ACE-2005": {
        "bert": (0.58, 35.09),
        "bert-m": (5.08, 22.31),
        "tmn": (15.32, 34.71),
        "zs-gcn": (23.22, 35.16),
        "zstc-e": (18.73, 29.12),
        "cgmn": (25.94, 36.22),
    },
}
