#include "cluster/etcd.hpp"
