from .options import ReadOptions as ReadOptions
from .options import add_reading_arguments as add_reading_arguments
from .options import reading_options as reading_options
from .prepare import ready_to_fit as ready_to_fit
from .read import read_recording as read_recording
from .totals import daily_totals as daily_totals
from .totals import describe as describe
