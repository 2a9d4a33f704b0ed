// Everything in gyre.hpp, and SQL over SQLite, PostgreSQL and MariaDB or MySQL.
#pragma once

#include <gyre/gyre.hpp>
#include <gyre/sql/database.hpp>
#include <gyre/sql/error.hpp>
#include <gyre/sql/sql.hpp>
