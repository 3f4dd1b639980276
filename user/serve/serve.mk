PACKAGES += libmicrohttpd inih
BUILD_PACKAGES += libmicrohttpd-dev libinih-dev
