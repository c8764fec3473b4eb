"""Freak stints happen more often than normal noise allows, so they count for less."""

import bayesrapm as br

model = br.RidgeRAPM(penalty="learn", likelihood="student_t")
