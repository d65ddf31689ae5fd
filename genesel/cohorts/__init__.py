"""Who the samples are: their studies, their patients and their covariates."""

from .pooling import combine, open_study
