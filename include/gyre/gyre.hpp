// Everything that a module needs for Cmds, Steps and Sessions.
#pragma once

#include <gyre/app/app.hpp>
#include <gyre/app/background.hpp>
#include <gyre/app/cache.hpp>
#include <gyre/app/log.hpp>
#include <gyre/app/self.hpp>
#include <gyre/app/service.hpp>
#include <gyre/app/sessions.hpp>
#include <gyre/app/settings.hpp>
#include <gyre/core/combine.hpp>
#include <gyre/core/error.hpp>
#include <gyre/observe/log.hpp>
