# What tests/e2e/report.bats checks the formats with.
TEST_PACKAGES += chromium cmark-gfm python3-jsonschema
