"""Files in, one Arrow table of answers out."""

from asag.data.describe import describe_answers
from asag.data.read import read_answers, unread_headers
from asag.data.settings import DataSettings

__all__ = ["DataSettings", "describe_answers", "read_answers", "unread_headers"]
