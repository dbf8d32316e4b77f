#include "lib/config/setting.h"

#include "lib/base/text.h"
#include "lib/dns/rdata.h"

#define PARSER(form) \
	int setting_parse_##form(const struct setting *setting UNUSED, void *field, \
				 const char *value UNUSED, struct error *error UNUSED)

PARSER(flag)
{
	*(bool *)field = true;
	return 0;
}

PARSER(either)
{
	int choice = text_to_choice(value, setting->choices, error);

	*(bool *)field = choice % 2 == 1;
	return choice < 0 ? choice : 0;
}

const char *const setting_switch_choices[] = { "off", "on", "false", "true", NULL };

PARSER(switch)
{
	return setting_parse_either(&(struct setting){ .choices = setting_switch_choices }, field,
				    value, error);
}

PARSER(choice)
{
	int choice = text_to_choice(value, setting->choices, error);

	*(unsigned *)field = setting->min + (unsigned)choice;
	return choice < 0 ? choice : 0;
}

PARSER(number)
{
	uint64_t number;

	if (text_to_number(value, setting->max, &number, error) || number < setting->min)
		return error_set(error, "\"%s\" is not a number from %u to %u", value, setting->min,
				 setting->max);
	*(unsigned *)field = (unsigned)number;
	return 0;
}

PARSER(seconds)
{
	unsigned *seconds = field;

	if (ttl_parse(value, seconds, error) || *seconds < setting->min || *seconds > setting->max)
		return error_set(error, "\"%s\" is not a number of seconds from %u to %u", value,
				 setting->min, setting->max);
	return 0;
}

PARSER(ttl)
{
	return ttl_parse(value, field, error);
}

PARSER(text)
{
	return setting_replace(field, value);
}

PARSER(texts)
{
	return setting_add_text(field, setting->max, value, error);
}

PARSER(prefixes)
{
	prefix_vector *list = field;
	struct prefix prefix;

	if (prefix_parse(value, &prefix, error))
		return -EINVAL;
	if (list->count == setting->max)
		return error_set(error, "at most %u values may be given", setting->max);
	vector_push(list, prefix);
	return 0;
}

PARSER(sockaddrs)
{
	return setting_add_sockaddr(field, setting->max, true, value, error);
}

void setting_free_texts(void *field)
{
	string_vector_free(field);
}

int setting_replace(char **text, const char *value)
{
	free(*text);
	*text = xstrdup(value);
	return 0;
}

int setting_add_text(string_vector *texts, size_t max, const char *text, struct error *error)
{
	vector_for_each (known, texts) {
		if (!strcmp(*known, text))
			return 0;
	}
	if (texts->count == max)
		return error_set(error, "at most %zu values may be given", max);
	vector_push(texts, xstrdup(text));
	return 0;
}

int setting_add_sockaddr(sockaddr_vector *list, size_t max, bool may_be_any, const char *value,
			 struct error *error)
{
	union sockaddr_any sockaddr;
	struct ip ip;

	if (sockaddr_parse(value, DNS_PORT, &sockaddr, error))
		return -EINVAL;
	ip = sockaddr_ip(&sockaddr);
	if (ip_is_unspecified(&ip) && !may_be_any)
		return error_set(error, "%s is not one host's address", value);
	if (sockaddrs_hold(list, &sockaddr))
		return 0;
	if (list->count == max)
		return error_set(error, "at most %zu values may be given", max);
	vector_push(list, sockaddr);
	return 0;
}

int setting_add_zone(zone_names *names, const char *value, struct error *error)
{
	struct zone_name zone = { 0 };

	if (name_parse(value, NULL, zone.name, error))
		return -EINVAL;
	if (name_is_wildcard(zone.name))
		return error_set(error, "a zone's name cannot be a wildcard");
	vector_for_each (known, names) {
		if (name_equal(known->name, zone.name))
			return 0;
	}
	vector_push(names, zone);
	return 0;
}
