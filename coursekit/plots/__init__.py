"""Plots. Each takes a result and an optional `ax`, returns the Axes, and never fits a model."""

lazy from .boundaries import decision_boundary as decision_boundary
lazy from .comparisons import risk_boxes as risk_boxes
lazy from .matrices import confusion as confusion
lazy from .ranking import cost_curve as cost_curve
lazy from .ranking import f_curve as f_curve
lazy from .ranking import gain as gain
lazy from .ranking import lift as lift
lazy from .ranking import precision_recall as precision_recall
lazy from .ranking import profit as profit
lazy from .regression import bias_variance as bias_variance
lazy from .regression import coefficient_path as coefficient_path
lazy from .regression import criteria as criteria
lazy from .roc_space import hull as hull
lazy from .roc_space import mean_roc as mean_roc
lazy from .roc_space import roc as roc
lazy from .style import COLORS as COLORS
lazy from .style import figure_legend as figure_legend
lazy from .style import label_lines as label_lines
lazy from .style import method_style as method_style
lazy from .style import plain as plain
lazy from .tuning import risk_curve as risk_curve
lazy from .tuning import risk_map as risk_map
