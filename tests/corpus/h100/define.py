"""Every case of this suite, for calibration/record.py."""

import define_apps
import define_mechanisms
import define_micro
import define_semantics
import define_unseen

PARTS = define_semantics, define_micro, define_mechanisms, define_apps, define_unseen
CASES = [case for part in PARTS for case in part.CASES]
