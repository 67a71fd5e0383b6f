"""moto, served safely and with its worst misreports corrected. muster carries these files inside it."""

import os

# moto reads these as it loads.
os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
