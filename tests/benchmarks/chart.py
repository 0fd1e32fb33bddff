"""Draws the medians of the speed benchmark."""

import matplotlib.pyplot as plt

ENGINES = {
    "embedded": "Continuum, SQLite",
    "aragora": "aragora, SQLite",
    "server": "Continuum, Postgres + Redis",
    "LangGraph": "LangGraph, Postgres",
    "mem0": "mem0, Postgres",
}


def draw(medians, path):
    figure, panels = plt.subplots(1, 3, figsize=(10, 2.6), sharey=True, layout="constrained")
    colours = ["#2563eb" if "Continuum" in label else "#9ca3af" for label in ENGINES.values()]
    for panel, operation in zip(panels, ("put", "get", "search"), strict=True):
        values = [medians[f"{name} {operation}"] for name in ENGINES]
        panel.bar_label(panel.barh(ENGINES.values(), values, color=colours), fmt="%.2g", padding=3)
        panel.set(title=f"{operation}, median ms", xticks=[], xlim=(0, 1.2 * max(values)))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=110)
