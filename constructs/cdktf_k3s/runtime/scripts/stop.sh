# stop: leaves all data in place.
alone
stop_everything
