PACKAGES += ncursesw
BUILD_PACKAGES += libncurses-dev
TEST_PACKAGES += tmux
