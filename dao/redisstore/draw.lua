-- ARGV: generation, n, entropy. Returns {nonce} if too few numbers are left, and otherwise
-- {nonce or '', base, stride, offset, size}.

-- The time makes a repeated call plant another nonce, so a consumed one never comes back.
---@return string
local function nonce()
  if held.nonce and held.nonce_life == life then
    return held.nonce
  end
  ---@type string
  local planted = ARGV[3] .. table.concat(redis.call('TIME'), '.')
  set({ format = 1, min_reader = 1, nonce = planted, nonce_life = life })
  return planted
end

if not usable or tonumber(held.used) + tonumber(ARGV[2]) > tonumber(held.size) then
  return { nonce() }
end
---@type integer
local used = redis.call('HINCRBY', KEYS[1], 'used', ARGV[2])
---@type boolean
local due = tonumber(held.used) < tonumber(held.refill) and used >= tonumber(held.refill)
return { due and nonce() or '', held.base, held.stride, held.used, held.size }
