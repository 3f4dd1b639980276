# Sections are inflated here, since libelf knows zstd only from 0.189 on, and xz not at all.
PACKAGES += libzstd liblzma zlib
BUILD_PACKAGES += libzstd-dev liblzma-dev zlib1g-dev
