/*
 * Folds the literals of an SQL statement into `?`, a byte at a time. Plain C, for BPF and for
 * tests. It also drops comments, and makes each run of white space one blank.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
	SQL_FOLDED_SIZE = 256,
	SQL_HASH_FACTOR = 16777619,
};

enum sql_state {
	SQL_BETWEEN,
	SQL_WORD,
	SQL_DOLLAR_WORD, /* $1, $name, or the tag that opens a string */
	SQL_NUMBER,
	SQL_QUOTED_NAME,
	SQL_STRING,
	SQL_TAGGED_STRING,
	SQL_LINE_COMMENT,
	SQL_HASH_COMMENT, /* MySQL's, or what follows PostgreSQL's XOR */
	SQL_COMMENT,
};

enum sql_keyword : __u64 {
	SQL_IN = 0x696e,
	SQL_LIKE = 0x6c696b65,
	SQL_VALUES = 0x76616c756573,
	SQL_IDENTIFIED = 0x656e746966696564,
};

/* Zero all but the text to begin. */
struct sql_folder {
	__u64 word; /* the last 8 bytes of the last word, in lower case */
	__u32 length;
	__u32 word_at;	  /* where the last word began */
	__u32 list_end;	  /* in the list of an IN: the length after its first literal */
	__u32 tag, match; /* hashes: of the opening tag, and of what has followed a `$` */
	__u8 state, previous, quote;
	bool is_escaped, has_escapes, has_blank, follows_in, is_in_list;
	bool follows_like, is_among_values;
	bool may_be_string; /* the text in double quotes from `word_at`, as for MySQL and SQLite */
	bool is_cut;	    /* the rest is left out */
	char text[SQL_FOLDED_SIZE];
};

/* For the verifier, the compiler must not see that the index is in range. */
static __always_inline char *sql_at(struct sql_folder *folder, __u32 index)
{
	__u64 at = index;

	__asm__ volatile("" : "+r"(at));
	return &folder->text[at % SQL_FOLDED_SIZE];
}

/* The byte that lies so far from the end, or 0. */
static __always_inline __u8 sql_last(struct sql_folder *folder, __u32 distance)
{
	return distance <= folder->length ? *sql_at(folder, folder->length - distance) : 0;
}

static __always_inline bool sql_is_digit(__u8 byte)
{
	return (__u8)(byte - '0') < 10;
}

static __always_inline bool sql_is_in_word(__u8 byte)
{
	return (__u8)((byte | 0x20) - 'a') < 26 || sql_is_digit(byte) || byte == '_' ||
	       byte >= 0x80;
}

static __always_inline void sql_put(struct sql_folder *folder, __u8 byte)
{
	if (folder->length < SQL_FOLDED_SIZE - 1)
		*sql_at(folder, folder->length++) = (char)byte;
	else
		folder->is_cut = true;
}

static __always_inline void sql_begin_token(struct sql_folder *folder)
{
	if (folder->has_blank && folder->length)
		sql_put(folder, ' ');
	folder->has_blank = false;
}

/* Lists of any length share a key. */
static __always_inline void sql_put_literal(struct sql_folder *folder, enum sql_state state)
{
	folder->state = state;
	if (folder->is_in_list && folder->list_end) {
		folder->length = folder->list_end;
		return;
	}
	sql_put(folder, '?');
	folder->list_end = folder->length;
}

/* A sign or a point belongs to the number, unless it is joined to an operand. */
static __always_inline void sql_drop_before_number(struct sql_folder *folder, __u8 byte)
{
	__u8 before = sql_last(folder, 2);

	if (sql_last(folder, 1) == byte && !sql_is_in_word(before) && before != ')' &&
	    before != '?')
		folder->length--;
}

/*
 * Anything else most likely begins a value: then a quote in a comment or a name of another dialect
 * was taken for a string's, and the one that seemed to end that has opened the next.
 */
static __always_inline bool sql_may_follow_string(__u8 byte)
{
	return byte <= ' ' || byte == '\'' || byte == ',' || byte == ')' || byte == ';' ||
	       byte == ':' || byte == '|' || byte == ']' || byte == '=' || byte == '-';
}

static __always_inline void sql_hide_quoted(struct sql_folder *folder)
{
	if (!folder->may_be_string)
		return;
	folder->may_be_string = false;
	folder->length = folder->word_at;
	sql_put_literal(folder, SQL_BETWEEN);
}

static __always_inline bool sql_expects_value(struct sql_folder *folder)
{
	__u8 last = sql_last(folder, 1);

	return last == '=' || last == '<' || last == '>' || folder->follows_like ||
	       folder->is_in_list || folder->is_among_values;
}

static __always_inline void sql_take_between(struct sql_folder *folder, __u8 byte, __u8 previous)
{
	bool opens_list = byte == '(' && folder->follows_in, may_be_string;

	folder->state = SQL_BETWEEN;
	/* Two quotes stand for one. */
	if (byte == '"' && previous == '"') {
		folder->state = SQL_QUOTED_NAME;
		sql_put(folder, byte);
		return;
	}
	/* Only a name can qualify another. */
	folder->may_be_string &= byte != '.';
	sql_hide_quoted(folder);
	if (previous == '\'' && !sql_may_follow_string(byte)) {
		folder->is_cut = true;
		return;
	}
	if (previous == '#' && byte != '>' && byte != '-') {
		folder->length--;
		folder->length -= sql_last(folder, 1) == ' ';
		folder->has_blank = true;
		folder->is_cut |= byte == '\'';
		folder->state = byte == '\n' ? SQL_BETWEEN : SQL_HASH_COMMENT;
		return;
	}
	if (byte <= ' ') {
		folder->has_blank = true;
		return;
	}
	if ((previous == '-' && byte == '-') || (previous == '/' && byte == '*')) {
		folder->length--;
		folder->length -= sql_last(folder, 1) == ' ';
		folder->has_blank = true;
		folder->previous = 0;
		folder->state = byte == '-' ? SQL_LINE_COMMENT : SQL_COMMENT;
		return;
	}
	may_be_string = byte == '"' && sql_last(folder, 1) != '.' && sql_expects_value(folder);
	/* A word after a row of values begins another clause. */
	folder->is_among_values &= !(sql_last(folder, 1) == ')' && sql_is_in_word(byte));
	sql_begin_token(folder);
	folder->follows_in = folder->follows_like = false;
	if (sql_is_digit(byte)) {
		sql_drop_before_number(folder, '.');
		sql_drop_before_number(folder, '-');
		sql_put_literal(folder, SQL_NUMBER);
	} else if (byte == '\'') {
		/* Two quotes stand for one. */
		if (previous == '\'')
			folder->state = SQL_STRING;
		else
			sql_put_literal(folder, SQL_STRING);
	} else {
		folder->word_at = folder->length;
		folder->quote = byte;
		folder->tag = 1;
		folder->word = byte | 0x20;
		folder->may_be_string = may_be_string;
		folder->has_escapes = false;
		folder->state = sql_is_in_word(byte)	     ? SQL_WORD
				: byte == '$'		     ? SQL_DOLLAR_WORD
				: byte == '"' || byte == '`' ? SQL_QUOTED_NAME
							     : SQL_BETWEEN;
		folder->is_in_list = opens_list || (folder->is_in_list &&
						    (byte == ',' || byte == '-' || byte == '"'));
		folder->list_end = opens_list ? 0 : folder->list_end;
		sql_put(folder, byte);
	}
}

/* Returns false at its end. */
static __always_inline bool sql_take_word(struct sql_folder *folder, __u8 byte)
{
	__u32 size = folder->length - folder->word_at;

	if (folder->state == SQL_DOLLAR_WORD && byte == '$') {
		folder->length = folder->word_at;
		folder->match = 0;
		sql_put_literal(folder, SQL_TAGGED_STRING);
		return true;
	}
	if (sql_is_in_word(byte) || byte == '$') {
		folder->tag = folder->tag * SQL_HASH_FACTOR + byte;
		folder->word = folder->word << 8 | byte | 0x20;
		sql_put(folder, byte);
		return true;
	}
	folder->follows_in = folder->word == SQL_IN;
	folder->follows_like = folder->word == SQL_LIKE;
	folder->is_among_values |= folder->word == SQL_VALUES || folder->word == SQL_IDENTIFIED;
	/* As in E'\n' and x'00'. */
	if (byte == '\'' && size == 1) {
		folder->has_escapes = (sql_last(folder, 1) | 0x20) == 'e';
		folder->length--;
	}
	return false;
}

static __always_inline void sql_take_string(struct sql_folder *folder, __u8 byte)
{
	if (byte == '\'' && !folder->is_escaped)
		folder->state = SQL_BETWEEN;
	/* Dialects differ on whether this ends it, and a wrong guess would show a value. */
	folder->is_cut |= byte == '\'' && folder->is_escaped && !folder->has_escapes;
	folder->is_escaped = byte == '\\' && !folder->is_escaped;
}

static __always_inline void sql_take_tagged(struct sql_folder *folder, __u8 byte)
{
	if (byte == '$' && folder->match == folder->tag)
		folder->state = SQL_BETWEEN;
	else if (byte == '$')
		folder->match = 1;
	else if (folder->match)
		folder->match = folder->match * SQL_HASH_FACTOR + byte;
}

static __always_inline void sql_fold(struct sql_folder *folder, __u8 byte)
{
	__u8 previous = folder->previous;

	folder->previous = byte;
	switch (folder->state) {
	case SQL_WORD:
	case SQL_DOLLAR_WORD:
		if (sql_take_word(folder, byte))
			return;
		break;
	case SQL_NUMBER:
		if (sql_is_in_word(byte) || byte == '.' ||
		    ((previous | 0x20) == 'e' && (byte == '-' || byte == '+')))
			return;
		break;
	case SQL_QUOTED_NAME:
		folder->state = byte == folder->quote ? SQL_BETWEEN : SQL_QUOTED_NAME;
		/* For MySQL this is no end. */
		folder->is_cut |= byte == '"' && previous == '\\';
		/* As in a date, an address or a pattern. */
		folder->may_be_string |= folder->quote == '"' && !sql_is_in_word(byte) &&
					 byte != '"' && byte != ' ' && byte != '.';
		sql_put(folder, byte);
		return;
	case SQL_STRING:
		sql_take_string(folder, byte);
		return;
	case SQL_TAGGED_STRING:
		sql_take_tagged(folder, byte);
		return;
	case SQL_HASH_COMMENT:
	case SQL_LINE_COMMENT:
		folder->is_cut |= folder->state == SQL_HASH_COMMENT && byte == '\'';
		if (byte == '\n')
			folder->state = SQL_BETWEEN;
		return;
	case SQL_COMMENT:
		if (previous == '*' && byte == '/') {
			folder->state = SQL_BETWEEN;
			folder->previous = 0;
		}
		return;
	default:
		break;
	}
	sql_take_between(folder, byte, previous);
}

/* The text, ended by a NUL. */
static __always_inline const char *sql_folded(struct sql_folder *folder)
{
	sql_hide_quoted(folder);
	*sql_at(folder, folder->length) = 0;
	return folder->text;
}
