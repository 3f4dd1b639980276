PACKAGES += libmicrohttpd inih
BUILD_PACKAGES += libmicrohttpd-dev libinih-dev
TEST_PACKAGES += curl prometheus python3-yaml systemd
BENCH_PACKAGES += prometheus-node-exporter

$(BUILD)/fuzz/config_fuzz: $(patsubst %.c,$(BUILD)/fuzz/%.o,$(wildcard user/events/*.c user/model/*.c) \
	$(addprefix user/,request/request.c cli/options.c cli/serve_keys.c cli/serve_settings.c output/text.c \
	serve/server_plan.c serve/config.c serve/labels.c))
