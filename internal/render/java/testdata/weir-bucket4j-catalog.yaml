# Written by Weir. Edit the RateLimitPolicy, not this file.
bucket4j:
  enabled: true
  cache-to-use: ${weir.shared-cache:redis-jedis}
  filters:
    - cache-name: buckets
      filter-method: SERVLET
      url: (?s).*
      filter-order: -2147483638
      minor-version: 1
      http-status-code: TOO_MANY_REQUESTS
      http-response-headers:
        Retry-After: "1"
      rate-limits:
        - cache-key: '''weir/shop/catalog/everything/narrow/5-1s-5/clientIP/path.2'' + ''/${random.uuid}'' + ''/'' + T(java.util.HexFormat).of().formatHex(T(java.security.MessageDigest).getInstance(''SHA-256'').digest((#root.getRemoteAddr() matches ''((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])([.](?!$)|$)){4}|[0-9a-fA-F]*:.*:.*'' ? T(java.util.HexFormat).of().formatHex(T(java.net.InetAddress).getByName(#root.getRemoteAddr()).getAddress()) : '''').replaceFirst(''(?<=^.{16}).*'', '''').getBytes(''UTF-8''))) + ''/'' + T(java.util.HexFormat).of().formatHex(T(java.security.MessageDigest).getInstance(''SHA-256'').digest(((#root.getServletContext().getContextPath() + #root.getServletPath() + (#root.getPathInfo() ?: '''')) + ''//'').split(''/'', -1)[2].getBytes(''UTF-8'')))'
          tokens-inheritance-strategy: AS_IS
          bandwidths:
            - id: narrow
              capacity: 5
              refill-capacity: 5
              time: 1000
              unit: MILLIS
              refill-speed: GREEDY
    - cache-name: buckets
      filter-method: SERVLET
      url: (?s).*
      filter-order: -2147483637
      minor-version: 1
      http-status-code: TOO_MANY_REQUESTS
      http-response-headers:
        Retry-After: "1"
      rate-limits:
        - cache-key: '''weir/shop/catalog/search/default/600-1m-50/header.x-api-key'' + ''/'' + T(java.util.HexFormat).of().formatHex(T(java.security.MessageDigest).getInstance(''SHA-256'').digest((#root.getHeader(''x-api-key'') ?: '''').getBytes(''UTF-8'')))'
          execute-condition: '({''/search/''}.^[((#root.getServletContext().getContextPath() + #root.getServletPath() + (#root.getPathInfo() ?: '''')) + ''/'').startsWith(#this)] != null)'
          tokens-inheritance-strategy: AS_IS
          bandwidths:
            - id: default
              capacity: 50
              refill-capacity: 600
              time: 60000
              unit: MILLIS
              refill-speed: GREEDY
    - cache-name: buckets
      filter-method: SERVLET
      url: (?s).*
      filter-order: -2147483636
      minor-version: 1
      http-status-code: TOO_MANY_REQUESTS
      http-response-headers:
        Retry-After: "9"
      rate-limits:
        - cache-key: '''weir/shop/catalog/everything/shared/7-1m-7'' + ''/${random.uuid}'''
          execute-condition: '({''*.example.com''}.^[#this.startsWith(''*'') ? #root.getServerName().toLowerCase(T(java.util.Locale).ROOT).replaceFirst(''[.]$'', '''').endsWith(#this.substring(1)) : #this == #root.getServerName().toLowerCase(T(java.util.Locale).ROOT).replaceFirst(''[.]$'', '''')] != null) and !({''c00002[89abcdef].{1}'', ''20010db[89].{24}''}.^[(#root.getRemoteAddr() matches ''((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])([.](?!$)|$)){4}|[0-9a-fA-F]*:.*:.*'' ? T(java.util.HexFormat).of().formatHex(T(java.net.InetAddress).getByName(#root.getRemoteAddr()).getAddress()) : '''') matches #this] != null) and ({(''"'' + ''"'' + ''"''), (''$'' + ''{HOME}''), ''it''''s''}.^[T(java.net.URLDecoder).decode((''&'' + (#root.getQueryString() ?: '''') + ''&'').replaceFirst(''(?s)^.*?&(?:q|(?i:%71))(?:=([^&]*))?&.*|.*'', ''$1'').replaceAll(''%(?![0-9a-fA-F]{2})'', ''%25''), ''UTF-8'').contains(#this)] != null) and !((T(org.springframework.web.util.WebUtils).getCookie(#root, ''id'')?.getValue() ?: '''').replaceAll(''^"|"$'', '''') != '''') and ({''P''}.^[#root.getMethod().startsWith(#this)] != null) and ({''8080''}.^[#this == ('''' + #root.getLocalPort())] != null)'
          tokens-inheritance-strategy: AS_IS
          bandwidths:
            - id: shared
              capacity: 7
              refill-capacity: 7
              time: 60000
              unit: MILLIS
              refill-speed: GREEDY
