#pragma once

#define WIREDNS_VERSION "0.2.0"
