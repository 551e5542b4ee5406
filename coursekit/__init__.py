"""Helpers for a course on evaluating and choosing predictive models.

Each public name is imported on first use, so that `import coursekit` is quick.
"""

import time as _time

lazy from . import datasets as datasets
lazy from . import plots as plots
lazy from ._display import literal as literal
lazy from ._display import say as say
lazy from ._errors import InputError as InputError
lazy from .auditing.report import audit as audit
lazy from .auditing.result import Audit as Audit
lazy from .course.captions import show_caption as show_caption
lazy from .course.feedback import check as check
lazy from .course.feedback import quiz as quiz
lazy from .course.sliders import Slider as Slider
lazy from .course.sliders import interact as interact
lazy from .estimators.presets import lecture_methods as lecture_methods
lazy from .grading.progress import show_progress as show_progress
lazy from .grading.stale_results import watch_settings as watch_settings
lazy from .io.reading import read_table as read_table
lazy from .io.writing import write_table as write_table
lazy from .metrics.auc_inference import AucInterval as AucInterval
lazy from .metrics.auc_inference import DeLongTest as DeLongTest
lazy from .metrics.auc_inference import delong_test as delong_test
lazy from .metrics.confusion import Confusion as Confusion
lazy from .metrics.costs import Costs as Costs
lazy from .metrics.ranking import BestShare as BestShare
lazy from .metrics.ranking import BestThreshold as BestThreshold
lazy from .metrics.ranking import Ranking as Ranking
lazy from .metrics.ranking import auc as auc
lazy from .metrics.ranking import rank as rank
lazy from .metrics.roc_average import AverageRoc as AverageRoc
lazy from .metrics.roc_average import average_roc as average_roc
lazy from .metrics.roc_hull import BestVertex as BestVertex
lazy from .metrics.roc_hull import Hull as Hull
lazy from .metrics.roc_hull import Mix as Mix
lazy from .metrics.roc_hull import convex_hull as convex_hull
lazy from .model_selection.bootstrap import BootstrapRisk as BootstrapRisk
lazy from .model_selection.bootstrap import bootstrap_risk as bootstrap_risk
lazy from .model_selection.compare import compare as compare
lazy from .model_selection.comparison_result import Comparison as Comparison
lazy from .model_selection.data import ResamplingData as ResamplingData
lazy from .model_selection.tuned import Tuned as Tuned
lazy from .plots.style import use_style as use_style
lazy from .regression.bias_variance import BiasVariance as BiasVariance
lazy from .regression.bias_variance import bias_variance as bias_variance
lazy from .regression.coefficient_path import CoefficientPath as CoefficientPath
lazy from .regression.coefficient_path import coefficient_path as coefficient_path
lazy from .regression.criteria import Criteria as Criteria
lazy from .regression.criteria import criteria as criteria
lazy from .regression.spline import SmoothingSpline as SmoothingSpline
lazy from .regression.stepwise import Stepwise as Stepwise
lazy from .regression.stepwise import stepwise as stepwise

# The cache of `compare` distrusts source files that were modified after this time.
_IMPORT_TIME = _time.time()
