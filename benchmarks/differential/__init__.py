"""Random models under default settings, against a reference that shares no code with swaygraph.

`python -m benchmarks.differential --help` lists the options.

| Job | Modules |
|---|---|
| Describing a model and drawing one | `case`, `draw`, `draw_elements`, `draw_signals` |
| The reference, written from docs/blocks.md and docs/models.md | `reference` |
| Running swaygraph, and holding it to docs/solvers.md | `subject`, `verdict` |
| Holding derivatives to differences between runs | `gradients` |
"""

from benchmarks.differential.verdict import judge

__all__ = ["judge"]
