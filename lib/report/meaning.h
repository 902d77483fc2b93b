#pragma once

#include "stream/sample.h"
