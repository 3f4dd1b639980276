/* --split: gives each value of an argument an ID. User space deletes idle ones; no ID is reused. */
#pragma once

#include "bpf/calls/sql_keys.h"

static __always_inline __u64 read_register(const struct pt_regs *registers, __u64 offset)
{
	__u64 value = 0;

	if (BELOW(offset, sizeof(*registers)))
		bpf_probe_read_kernel(&value, sizeof(value), (const char *)registers + offset);
	return value;
}

static __always_inline bool read_argument(const struct pt_regs *registers,
					  const struct site_argument *argument, __u64 *value)
{
	__u64 size = (__u8)(argument->size < 0 ? -argument->size : argument->size), address;
	unsigned unused_bits = 64 - size * 8;

	if (argument->place == ARGUMENT_NONE || size > sizeof(*value) || !size)
		return false;
	*value = argument->place == ARGUMENT_CONSTANT
			 ? (__u64)argument->offset
			 : read_register(registers, argument->register_at);
	address = *value + argument->offset;
	if (argument->place == ARGUMENT_MEMORY &&
	    (!BELOW(size, sizeof(*value) + 1) || bpf_probe_read_user(value, size, (void *)address)))
		return false;
	*value <<= unused_bits;
	*value = argument->size < 0 ? (__u64)((__s64)*value >> unused_bits) : *value >> unused_bits;
	return true;
}

/* `length` is negative for a C string. */
static __always_inline bool read_string(struct key_value *key, __u64 address, __s64 length)
{
	__u64 size = length;

	if (length < 0) {
		char after = 0;

		length = bpf_probe_read_user_str(key->text, sizeof(key->text), (void *)address);
		if (length == sizeof(key->text))
			bpf_probe_read_user(&after, 1, (void *)address + length - 1);
		key->form = after ? KEY_STRING_START : KEY_STRING;
		return length > 0;
	}
	key->form = size < sizeof(key->text) ? KEY_STRING : KEY_STRING_START;
	if (!BELOW(size, sizeof(key->text)))
		size = sizeof(key->text) - 1;
	return !size || !bpf_probe_read_user(key->text, size, (void *)address);
}

/* Returns the key's ID. `key` is scratch space. Not GLOBAL, or Linux 6.1 would not look it up. */
static __noinline __u32 number_key(struct key_value *key, __u64 value, __s64 length, __u32 form)
{
	__u32 *known, id;

	__builtin_memset(key, 0, sizeof(*key));
	if (!settings.split_string) {
		key->form = form;
		key->number = value;
	} else if (settings.split_sql ? !read_statement(key, value, length)
				      : !read_string(key, value, length)) {
		key->form = KEY_UNREAD;
		key->unread.address = value;
		key->unread.length = length;
		return KEY_ID_UNREADABLE;
	}
	known = bpf_map_lookup_elem(&keys, key);
	if (!known && control.key_count < KEY_LIMIT) {
		id = KEY_ID_FIRST + __sync_fetch_and_add(&control.keys_made, 1);
		if (!bpf_map_update_elem(&keys, key, &id, BPF_NOEXIST))
			ADD(control.key_count, 1);
		known = bpf_map_lookup_elem(&keys, key);
	}
	if (!known)
		count_drop(DROP_KEY);
	return known ? *known : KEY_ID_OTHER;
}

static __always_inline __u32 key_of(const struct pt_regs *registers,
				    const struct site_argument *argument, struct key_value *scratch)
{
	__s64 length = argument->length_at < 0 ? -1 : read_register(registers, argument->length_at);
	__u64 value = 0;

	if (!read_argument(registers, argument, &value)) {
		scratch->form = KEY_UNREAD;
		scratch->unread.address = 0;
		return KEY_ID_UNREADABLE;
	}
	return number_key(scratch, value, length, argument->size < 0 ? KEY_SIGNED : KEY_UNSIGNED);
}
