/* A comparison as JSON or CSV: the same flat record for each region and measure. */
#include "base/cleanup.h"
#include "output/csv/csv.h"
#include "output/diff/changes.h"
#include "output/json/members.h"
#include "output/text.h"
#include "output/words.h"

#include <json.h>
#include <math.h>

static const char *const titles[] = {
	"region",    "status",	"measure", "unit",    "before",	      "after",	     "change",
	"estimated", "verdict", "limit",   "crossed", "before_error", "after_error", "simulated",
};

struct change_record {
	struct value {
		enum {
			VALUE_TEXT,
			VALUE_REAL,
			VALUE_FLAG
		} kind;
		const char *text;
		double real;
	} values[LENGTH(titles)];
};

static struct value exact(struct figure figure)
{
	return (struct value){VALUE_REAL, .real = figure.at_least ? NAN : figure.value};
}

static struct change_record record_of(const struct comparison *comparison,
				      const struct compared *row, const struct change *change)
{
	static const char *const statuses[] = {
		[PRESENT_IN_BOTH] = "both", [PRESENT_AFTER] = "new", [PRESENT_BEFORE] = "vanished"};
	static const char *const significances[] = {[SIGNIFICANCE_NOISE] = "noise",
						    [SIGNIFICANCE_REAL] = "real"};

	return (struct change_record){{
		{.text = row->name},
		{.text = statuses[row->presence]},
		{.text = change->measure},
		{.text = unit_words[change->unit]},
		exact(change->before),
		exact(change->after),
		{VALUE_REAL, .real = change->share},
		{VALUE_FLAG, .real = change->before.estimated || change->after.estimated},
		{.text = significances[change->significance]},
		{VALUE_REAL, .real = change->limit ? change->limit->share : NAN},
		{VALUE_FLAG, .real = change->crossed},
		{VALUE_REAL, .real = figure_relative_error(change->before)},
		{VALUE_REAL, .real = figure_relative_error(change->after)},
		{VALUE_FLAG, .real = comparison_is_simulated(comparison)},
	}};
}

static bool is_null(const struct value *value)
{
	return value->kind == VALUE_TEXT ? !value->text : !isfinite(value->real);
}

static int put_value(json_object *object, const char *title, const struct value *value)
{
	AUTO_FREE char *valid = text_valid(value->text ?: "");
	json_object *made = nullptr;

	if (is_null(value))
		return json_object_object_add(object, title, nullptr) ? -ENOMEM : 0;
	if (value->kind == VALUE_FLAG)
		made = json_object_new_boolean(value->real != 0);
	else if (value->kind == VALUE_REAL)
		made = json_object_new_double(value->real);
	else if (valid)
		made = json_object_new_string(valid);
	if (made && !json_object_object_add(object, title, made))
		return 0;
	json_object_put(made);
	return -ENOMEM;
}

static int write_json_record(FILE *stream, const char *before, struct change_record record)
{
	json_object *object = json_object_new_object();
	int status = object ? 0 : -ENOMEM;
	const char *text;

	for (size_t i = 0; !status && i < LENGTH(titles); i++)
		status = put_value(object, titles[i], &record.values[i]);
	text = status ? nullptr
		      : json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (text)
		fprintf(stream, "%s\n    %s", before, text);
	json_object_put(object);
	return text ? 0 : -ENOMEM;
}

int changes_write_json(FILE *stream, const struct comparison *comparison)
{
	const char *before = "";

	fprintf(stream,
		"{\n  \"schema\": %d,\n  \"before_runs\": %zu,\n  \"after_runs\": %zu,\n  \"crossed\": %s,\n  \"changes\": [",
		JSON_SCHEMA, comparison->before->each.count, comparison->after->each.count,
		comparison->crossed_count ? "true" : "false");
	ARRAY_EACH(row, &comparison->rows) {
		ARRAY_EACH(change, &row->changes) {
			if (write_json_record(stream, before, record_of(comparison, row, change)))
				return -ENOMEM;
			before = ",";
		}
	}
	fputs("\n  ]\n}\n", stream);
	return 0;
}

static int write_csv_record(FILE *stream, struct change_record record)
{
	for (size_t i = 0; i < LENGTH(titles); i++) {
		const struct value *value = &record.values[i];

		if (value->kind == VALUE_TEXT && csv_write_text(stream, value->text))
			return -ENOMEM;
		if (value->kind != VALUE_TEXT && !is_null(value))
			fprintf(stream, "%.15g", value->real);
		fputs(i + 1 < LENGTH(titles) ? "," : "\r\n", stream);
	}
	return 0;
}

int changes_write_csv(FILE *stream, const struct comparison *comparison)
{
	struct change_record header = {};
	int status;

	for (size_t i = 0; i < LENGTH(titles); i++)
		header.values[i].text = titles[i];
	status = write_csv_record(stream, header);
	ARRAY_EACH(row, &comparison->rows)
		ARRAY_EACH(change, &row->changes)
			status = status
					 ?: write_csv_record(stream,
							     record_of(comparison, row, change));
	return status;
}
