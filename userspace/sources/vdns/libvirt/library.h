/*
 * The part of libvirt's client library that we use, and the XML reader of the libxml2 that it comes
 * with. They are loaded at run time, so neither building nor running wiredns needs them. Both
 * promise a stable ABI.
 */
#pragma once

#include "lib/base/error.h"

#define LIBVIRT_LIBRARY "libvirt.so.0"

enum {
	VIR_CONNECT_LIST_DOMAINS_ACTIVE = 1 << 0,
	VIR_CONNECT_LIST_NETWORKS_ACTIVE = 1 << 1,
	VIR_DOMAIN_EVENT_ID_LIFECYCLE = 0,
	VIR_DOMAIN_EVENT_ID_DEVICE_REMOVED = 15,
	VIR_DOMAIN_EVENT_ID_DEVICE_ADDED = 19,
	VIR_NETWORK_EVENT_ID_LIFECYCLE = 0,
	VIR_EVENT_HANDLE_READABLE = 1 << 0,
	VIR_ERR_NO_SUPPORT = 3,
	VIR_ERR_NO_DOMAIN = 42,
	VIR_ERR_NO_NETWORK = 43,
	XML_READER_TYPE_ELEMENT = 1,
	XML_READER_TYPE_TEXT = 3,
	XML_PARSE_NOERROR = 1 << 5,
	XML_PARSE_NOWARNING = 1 << 6,
	XML_PARSE_NONET = 1 << 11,
};

struct vir_lease {
	char *interface;
	long long expiry;
	int family;
	char *mac, *iaid, *address;
	unsigned prefix;
	char *hostname, *client_id;
};

typedef void vir_event_fn(void); /* each event has its own arguments */

#define LIBVIRT_FUNCTIONS(X) \
	X(int, virInitialize, void) \
	X(void, virSetErrorFunc, void *context, void (*report)(void *context, void *error)) \
	X(int, virGetLastErrorCode, void) \
	X(const char *, virGetLastErrorMessage, void) \
	X(int, virEventRegisterDefaultImpl, void) \
	X(int, virEventRunDefaultImpl, void) \
	X(int, virEventAddHandle, int fd, int events, \
	  void (*call)(int watch, int fd, int events, void *context), void *context, void *free) \
	X(int, virEventRemoveHandle, int watch) \
	X(void *, virConnectOpenReadOnly, const char *uri) \
	X(int, virConnectClose, void *connection) \
	X(int, virConnectDomainEventRegisterAny, void *connection, void *domain, int event, \
	  vir_event_fn *call, void *context, void *free) \
	X(int, virConnectDomainEventDeregisterAny, void *connection, int id) \
	X(int, virConnectNetworkEventRegisterAny, void *connection, void *network, int event, \
	  vir_event_fn *call, void *context, void *free) \
	X(int, virConnectNetworkEventDeregisterAny, void *connection, int id) \
	X(int, virConnectListAllDomains, void *connection, void ***domains, unsigned flags) \
	X(char *, virDomainGetXMLDesc, void *domain, unsigned flags) \
	X(int, virDomainFree, void *domain) \
	X(int, virConnectListAllNetworks, void *connection, void ***networks, unsigned flags) \
	X(char *, virNetworkGetXMLDesc, void *network, unsigned flags) \
	X(int, virNetworkGetDHCPLeases, void *network, const char *mac, \
	  struct vir_lease ***leases, unsigned flags) \
	X(void, virNetworkDHCPLeaseFree, struct vir_lease *lease) \
	X(int, virNetworkFree, void *network) \
	X(void *, xmlReaderForMemory, const char *text, int size, const char *url, \
	  const char *encoding, int options) \
	X(int, xmlTextReaderRead, void *reader) \
	X(int, xmlTextReaderNodeType, void *reader) \
	X(int, xmlTextReaderDepth, void *reader) \
	X(const char *, xmlTextReaderConstLocalName, void *reader) \
	X(const char *, xmlTextReaderConstValue, void *reader) \
	X(int, xmlTextReaderMoveToNextAttribute, void *reader) \
	X(void, xmlFreeTextReader, void *reader)

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define LIBVIRT_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);

extern struct libvirt_library {
	LIBVIRT_FUNCTIONS(LIBVIRT_MEMBER)
} libvirt;

/* Fills `libvirt`. The library is never unloaded. */
MUST_CHECK int libvirt_load(struct error *error);
