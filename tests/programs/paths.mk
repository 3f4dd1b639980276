# Without frame pointers on arm64 too, and with no lazy binding to fault inside a region.
$(BUILD)/tests/programs/paths: EXTRA = -fomit-frame-pointer -fno-stack-clash-protection -Wl,-z,now
