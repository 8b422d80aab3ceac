"""Turns results into files: feedback pages, the class report, the copying report, and tables for programs."""
