"""The one reader of the tables that users bring, and the one writer of CSV."""

from backend.tables.questions import Answers, Question
from backend.tables.reader import load_table, read_table
from backend.tables.table import Column, Table
from backend.tables.writer import csv_bytes, write_csv

__all__ = [
    "Answers",
    "Column",
    "Question",
    "Table",
    "csv_bytes",
    "load_table",
    "read_table",
    "write_csv",
]
