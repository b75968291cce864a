"""The command line, which here also reads Parquet, Arrow and CSV."""
import signal
import sys

from . import _native as native
from ._inputs import Borrowed

signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
with Borrowed():
    status = native.main(len(sys.argv), native.strings(sys.argv))
sys.exit(status)
